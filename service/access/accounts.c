#include "access/accounts.h"

#include "access/carers.h"
#include "access/forms.h"
#include "base/encoding.h"
#include "base/instant.h"
#include "call/owner.h"

#include <sys/param.h>

enum {
    /* A wait looks at each of the tenant's accounts, so it rests in proportion. */
    SHORTEST_PAUSE_MS = 200,
    REST_PER_WORK = 10,
};

/* Where a list stands. Snapshots are PostgreSQL's, so a change that commits late is not missed. */
struct position {
    const char *from; /* Only accounts changed since this snapshot. Empty for all. */
    const char *to;   /* The snapshot of the list's first page, or NULL before that. */
    struct digest after;
};

static struct digest tenant_of(const struct call *call)
{
    return VAULT_HASH(call_service(call)->vault, "accounts",
                      bytes_from(call->exchange->principal.tenant));
}

void accounts_note_change(struct columns *changes, const struct call *call)
{
    const struct digest tenant = tenant_of(call);
    const struct cell_place place = {SEALED_LISTED_ACCOUNT, BYTES_OF(call->account), NO_BYTES,
                                     BYTES_OF(tenant)};
    auto_buffer cell = {0};
    vault_seal(call_service(call)->vault, &place, bytes_from(call_actor(call)), &cell);
    columns_add(changes, PARAMS(param_bytes(place.owner), param_bytes(place.fingerprint),
                                param_bytes(buffer_bytes(&cell))));
}

void accounts_send_changes(struct db *db, struct columns *changes)
{
    if (changes->rows)
        db_send(db, &sql_listed_account_put,
                columns_params(changes, PARAMS(param_integer(db_state(db)->recovered_us))), NULL);
}

void accounts_send_erasure(struct db *db, const struct digest *account)
{
    db_send(db, &sql_listed_account_delete, PARAMS(param_bytes(BYTES_OF(*account))), NULL);
}

static struct digest sign(const struct call *call, const char *use, struct bytes content)
{
    const struct principal *caller = &call->exchange->principal;
    return VAULT_HASH(call_service(call)->vault, "accounts-cursor", bytes_from(use),
                      bytes_from(caller->tenant), bytes_from(caller->actor), content);
}

/* A signature, the last recovery, `after`, and the two snapshots, each ended by a NUL. */
struct cursor_head {
    struct digest signature;
    int64_t recovered_us;
    struct digest after;
};

static struct bytes signed_part(const struct buffer *cursor)
{
    return (struct bytes){cursor->data + sizeof(struct digest),
                          cursor->size - sizeof(struct digest)};
}

static json_t *write_cursor(const struct call *call, struct db *db, const char *use,
                            struct position position)
{
    const struct cursor_head head = {.recovered_us = db_state(db)->recovered_us,
                                     .after = position.after};
    auto_buffer cursor = {0};
    auto_buffer text = {0};
    buffer_add(&cursor, BYTES_OF(head));
    buffer_add(&cursor, (struct bytes){position.from, strlen(position.from) + 1});
    buffer_add(&cursor, (struct bytes){position.to, strlen(position.to) + 1});
    const struct digest signature = sign(call, use, signed_part(&cursor));
    memcpy(cursor.data, &signature, sizeof signature);
    base64url_encode(&text, buffer_bytes(&cursor));
    return json_string(text.data);
}

/* `out` borrows from `cursor`. False after failing the call. */
static bool read_cursor(struct call *call, struct db *db, const char *use, struct buffer *cursor,
                        struct position *out)
{
    struct cursor_head head = {0};
    bool is_ours =
        base64url_decode(cursor, json_get_bytes(call->args, use)) && cursor->size > sizeof head;
    if (is_ours) {
        memcpy(&head, cursor->data, sizeof head);
        const struct digest signature = sign(call, use, signed_part(cursor));
        is_ours = !digest_compare(&signature, &head.signature);
    }
    if (!is_ours) {
        outcome_refuse_field(&call->outcome, use, "invalid_cursor",
                             "This list did not give that. Start again without it.");
    } else if (head.recovered_us != db_state(db)->recovered_us) {
        outcome_explain(&call->outcome, &problem_cursor_expired,
                        "The database has been recovered since. List all accounts again.");
        call->outcome.details = json_pack("{ss}", "reason", "rolled_back");
    } else {
        const char *from = cursor->data + sizeof head;
        const char *to = from + strlen(from) + 1;
        *out = (struct position){from, *to ? to : NULL, head.after};
    }
    return !call->outcome.problem;
}

static json_t *describe(const char *actor, unsigned scopes)
{
    return json_pack("{ss so}", "actorId", actor, "scopes", token_scopes_describe(scopes));
}

/* NULL if it will not open, and JSON's null if it is left out. */
static json_t *read_account(const struct call *call, const struct rows *rows, size_t row)
{
    const struct principal *caller = &call->exchange->principal;
    struct vault *vault = call_service(call)->vault;
    if (caller->sign_in.is_present) {
        json_auto_t *grant = carers_read(vault, rows, row);
        if (!grant)
            return NULL;
        unsigned scopes =
            carers_scopes(grant, scopes_read(call_service(call)->settings->oidc_scopes));
        return scopes ? describe(json_get_text(grant, "actorId"), scopes) : json_null();
    }
    const struct digest tenant = tenant_of(call);
    const struct cell_place place = {SEALED_LISTED_ACCOUNT,
                                     rows_bytes(rows, row, LISTED_ACCOUNT_ROW_ACCOUNT), NO_BYTES,
                                     BYTES_OF(tenant)};
    auto_buffer actor = {0};
    return vault_open(vault, &place, rows_bytes(rows, row, LISTED_ACCOUNT_ROW_CELL), &actor)
               ? describe(actor.data, caller->scopes)
               : NULL;
}

static size_t limit_of(const struct call *call)
{
    return (size_t)json_get_integer(call->args, "limit", ACCOUNTS_PAGE_DEFAULT);
}

/* NULL for a token that is bound to an actor, which has no other account. */
static struct rows *read_page(const struct call *call, struct db *db, struct position position)
{
    const struct principal *caller = &call->exchange->principal;
    const struct param after = param_bytes(BYTES_OF(position.after));
    const struct param most = param_integer((int64_t)limit_of(call) + 1);
    const struct digest tenant = tenant_of(call);
    if (caller->sign_in.is_present)
        return db_run(db, &sql_carers_of_subject,
                      PARAMS(param_bytes(BYTES_OF(caller->sign_in.account)), after, most));
    if (*caller->actor)
        return NULL;
    return db_run(db, &sql_listed_account_page,
                  PARAMS(param_bytes(BYTES_OF(tenant)), after, param_text(position.from),
                         param_integer(db_state(db)->recovered_us), most));
}

static void answer(struct call *call, struct db *db, struct position position)
{
    const struct principal *caller = &call->exchange->principal;
    auto_rows rows = read_page(call, db, position);
    json_auto_t *accounts = json_array();
    if (caller->sign_in.is_present && !json_has(call->args, "cursor"))
        json_array_append_new(
            accounts,
            describe(caller->name, scopes_read(call_service(call)->settings->oidc_scopes)));
    else if (*caller->actor && !caller->sign_in.is_present)
        json_array_append_new(accounts, describe(caller->actor, caller->scopes));
    for (size_t row = 0; row < MIN(rows_count(rows), limit_of(call)); row++) {
        json_auto_t *account = read_account(call, rows, row);
        if (!account) {
            outcome_fail(&call->outcome, &problem_unseal_failed);
            return;
        }
        if (!json_is_null(account))
            json_array_append(accounts, account);
        rows_copy(rows, row, 0, &position.after, sizeof position.after);
    }
    bool has_more = rows_count(rows) > limit_of(call);
    bool follows = !has_more && !*caller->actor;
    outcome_succeed(
        &call->outcome, 200,
        json_pack("{sO so? so?}", "accounts", accounts, "cursor",
                  has_more ? write_cursor(call, db, "cursor", position) : NULL, "since",
                  follows ? write_cursor(call, db, "since", (struct position){position.to, ""})
                          : NULL));
}

static void list(struct call *call, struct db *db)
{
    auto_rows moment = db_run(db, &sql_listed_account_moment, NO_PARAMS);
    if (!moment)
        return;
    const char *now = rows_bytes(moment, 0, MOMENT_ROW_SNAPSHOT).data;
    const char *use = json_has(call->args, "cursor") ? "cursor" : "since";
    auto_buffer cursor = {0};
    struct position position = {""};
    if (json_text_is(json_object_get(call->args, use), "now") && !strcmp(use, "since"))
        position.from = now;
    else if (json_has(call->args, use) && !read_cursor(call, db, use, &cursor, &position))
        return;
    position.to = position.to ? position.to : now;
    answer(call, db, position);
}

struct wait {
    struct job job; /* First, so that a pointer to it is one to the whole. */
    struct call *call;
    int64_t until;
    bool has_waited;
};

static bool is_revoked(const struct call *call, struct db *db)
{
    const struct principal *caller = &call->exchange->principal;
    auto_rows token = db_run(db, &sql_token_by_id, PARAMS(param_text(caller->token_id)));
    return !rows_count(token) || principal_has_expired(caller);
}

static void look(struct job *job, struct db *db)
{
    struct wait *wait = (struct wait *)job;
    struct call *call = wait->call;
    int64_t began = monotonic_ms();
    if (wait->has_waited && is_revoked(call, db))
        outcome_fail(&call->outcome, &problem_unauthorized);
    else
        list(call, db);
    if (db_failure(db))
        outcome_fail(&call->outcome, &problem_unavailable);
    int64_t now = monotonic_ms();
    const json_t *page = call->outcome.data;
    if (call->outcome.problem || json_array_size(json_object_get(page, "accounts")) ||
        now >= wait->until || call_is_abandoned(call)) {
        free(wait);
        call_finish(call);
        return;
    }
    json_copy_member(call->args, page, "since");
    outcome_free(&call->outcome);
    call->outcome = (struct outcome){0};
    wait->has_waited = true;
    int64_t pause = MAX(SHORTEST_PAUSE_MS, (now - began) * REST_PER_WORK);
    lane_defer(call_service(call)->lanes[LANE_RECORDS], job, MIN(pause, wait->until - now));
}

void accounts_start_list(struct call *call)
{
    /* As in the other lists, an empty one is the start. */
    if (!json_get_bytes(call->args, "cursor").size)
        json_object_del(call->args, "cursor");
    if (!json_get_bytes(call->args, "since").size)
        json_object_del(call->args, "since");
    bool waits = json_has(call->args, "since") && !json_has(call->args, "cursor");
    int64_t wait_ms = waits ? json_get_integer(call->args, "waitMs", 0) : 0;
    struct wait *wait = memory_new(sizeof *wait);
    *wait = (struct wait){{look, call_owner(call)}, call, monotonic_ms() + wait_ms};
    if (*call->exchange->principal.actor && json_has(call->args, "since"))
        outcome_explain(&call->outcome, &problem_forbidden,
                        "since is for a token of the whole tenant. Follow /changes instead.");
    else if (lane_submit(call_service(call)->lanes[LANE_RECORDS], &wait->job))
        return;
    else
        outcome_fail(&call->outcome, &problem_unavailable);
    free(wait);
    call_finish(call);
}
