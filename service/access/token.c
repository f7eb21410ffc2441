#include "access/token.h"

#include "access/terms.h"
#include "base/encoding.h"
#include "base/instant.h"

#include <stdio.h>
#include <strings.h>

enum {
    LOCK_WAIT_MS = 2000
};

struct digest token_hash(struct bytes token)
{
    return crypto_sha256(token);
}

struct digest token_hash_complement(const struct digest *hash)
{
    struct digest complement;
    for (size_t i = 0; i < sizeof complement.bytes; i++)
        complement.bytes[i] = (uint8_t)~hash->bytes[i];
    return complement;
}

struct bytes token_from_header(const char *authorization)
{
    if (!authorization || strncasecmp(authorization, "Bearer ", 7) != 0)
        return NO_BYTES;
    return bytes_from(authorization + 7 + strspn(authorization + 7, " "));
}

void token_format(struct buffer *token, const struct digest *bits)
{
    buffer_text(token, "semel_");
    base64url_encode(token, BYTES_OF(*bits));
}

bool token_id_is_possible(const char *id)
{
    while (*id > ' ' && *id <= '~')
        id++;
    return !*id;
}

static bool is_limited(const struct principal *principal)
{
    return principal->expires_at || principal_limits_methods(principal);
}

/* The actor, and then any name and methods as JSON behind a NUL. */
static void write_content(struct buffer *content, const struct principal *principal)
{
    buffer_text(content, principal->actor);
    if (!*principal->name && !principal_limits_methods(principal) && !principal->stands_in)
        return;
    json_auto_t *terms = terms_describe(principal);
    json_object_del(terms, "expiresAt");
    if (principal->stands_in)
        json_object_set_new(terms, "standsIn", json_true());
    buffer_char(content, '\0');
    json_write(content, terms);
}

static bool read_content(struct bytes content, struct principal *principal)
{
    if (!content.size)
        return true;
    snprintf(principal->actor, sizeof principal->actor, "%s", content.data);
    size_t start = strlen(content.data) + 1;
    if (start > content.size)
        return true;
    json_auto_t *terms =
        json_read((struct bytes){content.data + start, content.size - start}, NULL, NULL);
    principal->stands_in = json_get_flag(terms, "standsIn");
    return terms && terms_adopt(principal, terms);
}

static char *scopes_text(unsigned scopes)
{
    struct buffer text = {0};
    buffer_extend(&text, 0);
    scopes_write(&text, scopes);
    return text.data;
}

void token_store(struct db *db, struct vault *vault, struct principal *principal,
                 struct bytes token)
{
    uint64_t id;
    random_fill(&id, sizeof id);
    snprintf(principal->token_id, sizeof principal->token_id, "tok_%016llx",
             (unsigned long long)id);

    struct digest hash = token_hash(token);
    struct digest account = vault_hash_account(vault, principal->tenant, principal->actor);
    struct cell_place place = {SEALED_TOKEN, BYTES_OF(hash), NO_BYTES,
                               *principal->actor ? BYTES_OF(account) : NO_BYTES};
    auto_buffer content = {0};
    auto_buffer cell = {0};
    write_content(&content, principal);
    if (content.size)
        vault_seal(vault, &place, buffer_bytes(&content), &cell);
    auto_free char *scopes = scopes_text(principal->scopes);
    db_send(db, &sql_token_insert,
            PARAMS(param_bytes(place.owner), param_text(principal->token_id),
                   param_text(principal->tenant), param_text(scopes), param_integer(instant_now()),
                   param_bytes(place.fingerprint), param_bytes(buffer_bytes(&cell)),
                   param_integer(is_limited(principal)),
                   param_integer_or_null(principal->expires_at != 0, principal->expires_at)),
            NULL);
}

bool token_create(struct db *db, struct vault *vault, struct principal *principal,
                  struct buffer *token)
{
    struct digest bits;
    random_fill(&bits, sizeof bits);
    token_format(token, &bits);
    db_begin(db, LOCK_WAIT_MS);
    token_store(db, vault, principal, buffer_bytes(token));
    return db_commit(db);
}

bool token_read(struct vault *vault, const struct rows *rows, size_t row, struct principal *out)
{
    struct cell_place place = {SEALED_TOKEN, rows_bytes(rows, row, TOKEN_ROW_HASH), NO_BYTES,
                               rows_bytes(rows, row, TOKEN_ROW_ACCOUNT)};
    struct bytes cell = rows_bytes(rows, row, TOKEN_ROW_CELL);
    auto_buffer content = {0};
    if (!place.owner.data ||
        ((place.fingerprint.data || cell.data) && !vault_open(vault, &place, cell, &content)))
        return false;
    *out =
        (struct principal){.scopes = scopes_read(rows_bytes(rows, row, TOKEN_ROW_SCOPE_NAMES).data),
                           .created_at = rows_integer(rows, row, TOKEN_ROW_CREATED_AT),
                           .expires_at = rows_integer(rows, row, TOKEN_ROW_EXPIRES_AT)};
    snprintf(out->token_id, sizeof out->token_id, "%s", rows_bytes(rows, row, TOKEN_ROW_ID).data);
    snprintf(out->tenant, sizeof out->tenant, "%s", rows_bytes(rows, row, TOKEN_ROW_TENANT).data);
    return read_content(buffer_bytes(&content), out);
}

enum token_presence token_find(struct db *db, struct vault *vault, const struct digest *hash,
                               struct principal *out)
{
    struct digest complement = token_hash_complement(hash);
    auto_rows rows =
        db_run(db, &sql_token_by_hash,
               PARAMS(param_bytes(BYTES_OF(*hash)), param_bytes(BYTES_OF(complement))));
    if (!rows_count(rows))
        return rows ? TOKEN_ABSENT : TOKEN_UNKNOWN;
    /* A token that has lost its limits must not pass for one that never had any. */
    bool was_limited = rows_integer(rows, 0, TOKEN_ROW_IS_LIMITED) ||
                       bytes_equal(rows_bytes(rows, 0, TOKEN_ROW_HASH), BYTES_OF(complement));
    return token_read(vault, rows, 0, out) && (!was_limited || is_limited(out)) ? TOKEN_FOUND
                                                                                : TOKEN_SEALED;
}

char *token_list(struct db *db, struct vault *vault,
                 void (*visit)(const struct principal *token, void *context), void *context)
{
    auto_rows rows = db_run(db, &sql_token_list, NO_PARAMS);
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct principal token;
        if (!token_read(vault, rows, row, &token))
            return memory_format("token %s will not open with this keyring",
                                 rows_bytes(rows, row, TOKEN_ROW_ID).data);
        visit(&token, context);
    }
    return NULL;
}

bool token_grant_all_scopes(struct db *db, const char *id)
{
    auto_free char *scopes = scopes_text(SCOPE_ALL);
    db_begin(db, LOCK_WAIT_MS);
    db_send(db, &sql_token_set_scopes, PARAMS(param_text(id), param_text(scopes)), NULL);
    return db_commit(db);
}

bool token_revoke(struct db *db, const char *id)
{
    if (!token_id_is_possible(id))
        return false;
    auto_rows deleted = NULL;
    db_begin(db, LOCK_WAIT_MS);
    db_send(db, &sql_token_delete, PARAMS(param_text(id)), &deleted);
    return db_commit(db) && rows_count(deleted);
}
