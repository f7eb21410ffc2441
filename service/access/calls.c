#include "access/calls.h"

#include "access/terms.h"
#include "access/token.h"
#include "base/encoding.h"

#include <stdio.h>

enum {
    SEED_BYTES = 32,
};

static bool require_cover(struct call *call, const struct principal *token)
{
    if (principal_covers(&call->exchange->principal, token))
        return true;
    outcome_explain(
        &call->outcome, &problem_forbidden,
        "That token is wider than this one, in actor, scopes or methods, or lives longer.");
    return false;
}

static void derive_secret(const struct call *call, const char *seed, struct buffer *secret)
{
    struct digest key = crypto_sha256(bytes_from(seed));
    struct bytes caller = token_from_header(call->exchange->headers[HEADER_AUTHORIZATION]);
    struct digest bits = crypto_hmac(key.bytes, caller);
    token_format(secret, &bits);
}

void tokens_create(struct call *call, struct db *db)
{
    auto_issues issues = {0};
    if (!terms_check_expiry(call->args, &issues)) {
        outcome_invalid(&call->outcome, &issues);
        return;
    }
    /* It inherits the actor, expiry and methods that the call leaves out, but not the name. */
    struct principal token = call->exchange->principal;
    *token.name = '\0';
    if (token.stands_in)
        token.expires_at = 0;
    token.stands_in = false;
    terms_adopt(&token, call->args);
    token.scopes = token_scopes_of(json_object_get(call->args, "scopes"));
    const char *actor = json_get_text(call->args, "actorId");
    if (actor)
        snprintf(token.actor, sizeof token.actor, "%s", actor);
    if (!require_cover(call, &token))
        return;
    auto_buffer seed = {0};
    auto_buffer secret = {0};
    random_text(&seed, SEED_BYTES);
    derive_secret(call, seed.data, &secret);
    token_store(db, call_service(call)->vault, &token, buffer_bytes(&secret));
    json_t *data = json_pack("{ss ss}", "id", token.token_id, "seed", seed.data);
    json_object_update_new(data, terms_describe(&token));
    outcome_succeed(&call->outcome, 201, data);
}

void tokens_reveal(struct call *call)
{
    json_t *data = call->outcome.data;
    if (!data)
        return;
    auto_buffer secret = {0};
    derive_secret(call, json_get_text(data, "seed"), &secret);
    json_object_del(data, "seed");
    json_object_set_new(data, "token", json_string(secret.data));
    if (!call->outcome.replayed)
        audit_event(&call->exchange->audit, "token_created");
}

/* Caches go by the token's own hash, which is the stored one or its complement. */
static void note_revoked(struct call *call, const struct rows *rows)
{
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct digest stored = {0};
        rows_copy(rows, row, TOKEN_ROW_HASH, &stored, sizeof stored);
        struct digest complement = token_hash_complement(&stored);
        buffer_add(&call->revoked_hashes, BYTES_OF(stored));
        buffer_add(&call->revoked_hashes, BYTES_OF(complement));
    }
}

void tokens_revoke(struct call *call, struct db *db)
{
    auto_rows found = token_id_is_possible(call->id)
                          ? db_run(db, &sql_token_by_id, PARAMS(param_text(call->id)))
                          : NULL;
    struct principal token;
    if (db_failure(db))
        return;
    if (!rows_count(found) || !bytes_equal(rows_bytes(found, 0, TOKEN_ROW_TENANT),
                                           bytes_from(call->exchange->principal.tenant))) {
        outcome_fail(&call->outcome, &problem_not_found);
        return;
    }
    if (!token_read(call_service(call)->vault, found, 0, &token)) {
        outcome_fail(&call->outcome, &problem_unseal_failed);
        return;
    }
    if (!require_cover(call, &token))
        return;
    note_revoked(call, found);
    if (!token_revoke(db, token.token_id) && db_failure(db))
        return;
    audit_event(&call->exchange->audit, "token_revoked");
    outcome_succeed(&call->outcome, 200,
                    json_pack("{ss sb}", "id", token.token_id, "revoked", true));
}

size_t tokens_revoke_bound(struct call *call, struct db *db)
{
    auto_rows revoked =
        db_run(db, &sql_token_delete_bound, PARAMS(param_bytes(BYTES_OF(call->account))));
    note_revoked(call, revoked);
    return rows_count(revoked);
}
