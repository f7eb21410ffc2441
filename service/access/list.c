#include "access/list.h"

#include "access/forms.h"
#include "access/terms.h"
#include "access/token.h"
#include "base/encoding.h"

#include <endian.h>

enum {
    /* Methods are sealed, so rows are sifted here. A page ends early rather than read more. */
    ROWS_PER_READ = TOKENS_PAGE_LIMIT + 1,
    READS_PER_PAGE = 10,
};

/* The last token that was looked at. */
struct position {
    uint64_t created_at; /* Big-endian. */
    char id[sizeof((struct principal *)0)->token_id];
};

struct page {
    json_t *tokens;
    size_t limit;
    struct position position;
    bool is_full; /* And another token follows. */
};

/* A cursor is sealed, since it may name a token that the caller may not see. */
static struct cell_place cursor_place(const struct call *call)
{
    return (struct cell_place){SEALED_TOKEN, bytes_from(call->exchange->principal.tenant),
                               bytes_from("cursor"), NO_BYTES};
}

static json_t *write_cursor(const struct call *call, const struct position *position)
{
    struct cell_place place = cursor_place(call);
    auto_buffer cell = {0};
    auto_buffer text = {0};
    vault_seal(call_service(call)->vault, &place, BYTES_OF(*position), &cell);
    base64url_encode(&text, buffer_bytes(&cell));
    return json_string(text.data);
}

static bool read_cursor(const struct call *call, struct bytes text, struct position *out)
{
    struct cell_place place = cursor_place(call);
    auto_buffer cell = {0};
    auto_buffer plain = {0};
    if (!base64url_decode(&cell, text) ||
        !vault_open(call_service(call)->vault, &place, buffer_bytes(&cell), &plain) ||
        plain.size != sizeof *out)
        return false;
    memcpy(out, plain.data, sizeof *out);
    return !out->id[sizeof out->id - 1] && token_id_is_possible(out->id);
}

static struct rows *read_after(const struct call *call, struct db *db,
                               const struct position *position)
{
    const struct principal *caller = &call->exchange->principal;
    struct digest account =
        vault_hash_account(call_service(call)->vault, caller->tenant, caller->actor);
    return db_run(
        db, *caller->actor ? &sql_token_page_of_account : &sql_token_page_of_tenant,
        PARAMS(*caller->actor ? param_bytes(BYTES_OF(account)) : param_text(caller->tenant),
               param_integer((int64_t)be64toh(position->created_at)), param_text(position->id),
               param_integer(ROWS_PER_READ)));
}

static json_t *describe(const struct principal *token)
{
    json_t *scopes = token_scopes_describe(token->scopes);
    json_t *shown = json_pack("{ss sn ss? so sn so sn}", "id", token->token_id, "name", "actorId",
                              *token->actor ? token->actor : NULL, "scopes", scopes, "methods",
                              "createdAt", json_instant(token->created_at), "expiresAt");
    json_object_update_new(shown, terms_describe(token));
    return shown;
}

/* False if a token will not open. */
static bool sift(const struct call *call, const struct rows *rows, struct page *page)
{
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct principal token;
        if (!token_read(call_service(call)->vault, rows, row, &token))
            return false;
        if (principal_covers(&call->exchange->principal, &token)) {
            page->is_full = json_array_size(page->tokens) == page->limit;
            if (page->is_full)
                break;
            json_array_append_new(page->tokens, describe(&token));
        }
        page->position.created_at = htobe64((uint64_t)token.created_at);
        memcpy(page->position.id, token.token_id, sizeof page->position.id);
    }
    return true;
}

void tokens_list(struct call *call, struct db *db)
{
    json_auto_t *tokens = json_array();
    struct page page = {tokens, (size_t)json_get_integer(call->args, "limit", TOKENS_PAGE_LIMIT)};
    struct bytes cursor = json_get_bytes(call->args, "cursor");
    if (cursor.size && !read_cursor(call, cursor, &page.position)) {
        outcome_refuse_field(&call->outcome, "cursor", "invalid_cursor",
                             "This is no cursor of this list. Start again without one.");
        return;
    }
    bool has_more = true;
    for (int reads = 0; has_more && !page.is_full && reads < READS_PER_PAGE; reads++) {
        auto_rows rows = read_after(call, db, &page.position);
        if (!rows)
            return;
        if (!sift(call, rows, &page)) {
            outcome_fail(&call->outcome, &problem_unseal_failed);
            return;
        }
        has_more = page.is_full || rows_count(rows) == ROWS_PER_READ;
    }
    outcome_succeed(&call->outcome, 200,
                    json_pack("{sO so?}", "tokens", tokens, "cursor",
                              has_more ? write_cursor(call, &page.position) : NULL));
}

void tokens_show_self(struct call *call)
{
    const struct principal *caller = &call->exchange->principal;
    json_t *shown = describe(caller);
    json_object_set_new(shown, "tenant", json_string(caller->tenant));
    if (caller->stands_in)
        json_object_set_new(shown, "standsIn", json_true());
    outcome_succeed(&call->outcome, 200, shown);
    call_finish(call);
}
