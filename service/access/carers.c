#include "access/carers.h"

#include "access/forms.h"
#include "access/terms.h"
#include "base/encoding.h"
#include "base/instant.h"

#include <stdio.h>
#include <sys/param.h>

#define ID_START "grt_"

enum {
    ID_BYTES = 8
};

static struct digest key_of(const struct vault *vault, const struct digest *account,
                            const struct digest *subject)
{
    return VAULT_HASH(vault, "carer", BYTES_OF(*account), BYTES_OF(*subject));
}

json_t *carers_read(struct vault *vault, const struct rows *rows, size_t row)
{
    const struct cell_place place = {SEALED_CARER, rows_bytes(rows, row, CARER_ROW_KEY), NO_BYTES,
                                     rows_bytes(rows, row, CARER_ROW_ACCOUNT)};
    auto_buffer text = {0};
    return vault_open(vault, &place, rows_bytes(rows, row, CARER_ROW_CELL), &text)
               ? json_read(buffer_bytes(&text), NULL, NULL)
               : NULL;
}

static int64_t end_of(const json_t *grant)
{
    return json_get_instant(grant, "expiresAt", INSTANT_MAX);
}

unsigned carers_scopes(const json_t *grant, unsigned own_scopes)
{
    unsigned granted = token_scopes_of(json_object_get(grant, "scopes"));
    unsigned common = scopes_with_implied(granted) & scopes_with_implied(own_scopes) & CARER_SCOPES;
    if (end_of(grant) <= instant_now())
        return 0;
    return common & SCOPE_WRITE ? common & ~(unsigned)SCOPE_INGEST : common;
}

const struct problem *carers_act_for(struct db *db, struct vault *vault, const char *actor,
                                     struct principal *principal)
{
    struct sign_in *sign_in = &principal->sign_in;
    const struct digest account = vault_hash_account(vault, principal->tenant, actor);
    sign_in->grant = key_of(vault, &account, &sign_in->account);
    auto_rows rows = db_run(db, &sql_carer_find, PARAMS(param_bytes(BYTES_OF(sign_in->grant))));
    if (!rows_count(rows))
        return rows ? &problem_foreign_actor : &problem_unavailable;
    json_auto_t *grant = carers_read(vault, rows, 0);
    if (!grant)
        return &problem_unseal_failed;
    sign_in->grant_version = rows_integer(rows, 0, CARER_ROW_VERSION);
    principal->scopes = carers_scopes(grant, principal->scopes);
    sign_in->ends_with_grant = end_of(grant) < principal->expires_at;
    principal->expires_at = MIN(principal->expires_at, end_of(grant));
    snprintf(principal->actor, sizeof principal->actor, "%s", actor);
    return principal->scopes ? NULL : &problem_foreign_actor;
}

/* A grant outlives the token that made it, so a device's token, which may leak, makes none. */
static bool require_owner(struct call *call)
{
    const struct sign_in *sign_in = &call->exchange->principal.sign_in;
    if (sign_in->is_present ? !sign_in->grant_version : call_allows(call, SCOPE_TOKENS))
        return true;
    outcome_explain(
        &call->outcome, &problem_forbidden,
        "Only the account's own subject, or a token with the scope tokens, may do that.");
    return false;
}

/* So that what is cached of the account's carers is looked up again. */
static void note_change(struct call *call)
{
    buffer_add(&call->revoked_hashes, BYTES_OF(call->account));
}

static bool check_grant(struct call *call)
{
    auto_issues issues = {0};
    unsigned scopes = token_scopes_of(json_object_get(call->args, "scopes"));
    terms_check_expiry(call->args, &issues);
    if (!scopes || scopes & ~(unsigned)CARER_SCOPES)
        issues_add(&issues, "scopes", "invalid_choice",
                   "Must name one or more of: read, write, ingest.");
    if (json_text_is(json_object_get(call->args, "subject"), call_actor(call)))
        issues_add(&issues, "subject", "conflicting_fields", "This is the account's own subject.");
    if (issues_count(&issues))
        outcome_invalid(&call->outcome, &issues);
    else if (!principal_allows(&call->exchange->principal, scopes))
        outcome_explain(&call->outcome, &problem_forbidden,
                        "A grant can have only scopes that the caller has.");
    return !call->outcome.problem;
}

static json_t *describe(const struct call *call, const struct digest *key)
{
    char id[sizeof ID_START + 2 * (size_t)ID_BYTES] = ID_START;
    hex_write(id + strlen(ID_START), (struct bytes){(const char *)key, ID_BYTES});
    int64_t end = json_get_instant(call->args, "expiresAt", 0);
    return json_pack("{ss ss sO sO so so?}", "id", id, "actorId", call_actor(call), "subject",
                     json_object_get(call->args, "subject"), "scopes",
                     json_object_get(call->args, "scopes"), "createdAt",
                     json_instant(instant_now()), "expiresAt", end ? json_instant(end) : NULL);
}

void carers_grant(struct call *call, struct db *db)
{
    if (!require_owner(call) || !check_grant(call))
        return;
    struct vault *vault = call_service(call)->vault;
    const struct digest subject = vault_hash_account(vault, call->exchange->principal.tenant,
                                                     json_get_text(call->args, "subject"));
    const struct digest key = key_of(vault, &call->account, &subject);
    json_auto_t *grant = describe(call, &key);
    auto_buffer text = {0};
    auto_buffer cell = {0};
    json_write(&text, grant);
    vault_seal(vault,
               &(struct cell_place){SEALED_CARER, BYTES_OF(key), NO_BYTES, BYTES_OF(call->account)},
               buffer_bytes(&text), &cell);
    int64_t version;
    random_fill(&version, sizeof version);
    auto_rows stored =
        db_run(db, &sql_carer_put,
               PARAMS(param_bytes(BYTES_OF(key)), param_bytes(BYTES_OF(call->account)),
                      param_bytes(BYTES_OF(subject)), param_integer(version | 1),
                      param_bytes(buffer_bytes(&cell)), param_integer(CARERS_LIMIT)));
    note_change(call);
    if (!rows_count(stored)) {
        outcome_refuse_field(&call->outcome, "subject", "too_many",
                             "An account has at most 100 grants. Revoke one first.");
        return;
    }
    audit_event(&call->exchange->audit, "grant_made");
    outcome_succeed(&call->outcome, 201, json_incref(grant));
}

void carers_list(struct call *call, struct db *db)
{
    if (!require_owner(call))
        return;
    auto_rows rows =
        db_run(db, &sql_carers_of_account, PARAMS(param_bytes(BYTES_OF(call->account))));
    json_auto_t *grants = json_array();
    for (size_t row = 0; row < rows_count(rows); row++) {
        if (json_array_append_new(grants, carers_read(call_service(call)->vault, rows, row))) {
            outcome_fail(&call->outcome, &problem_unseal_failed);
            return;
        }
    }
    if (rows)
        outcome_succeed(&call->outcome, 200, json_pack("{sO}", "grants", grants));
}

void carers_revoke(struct call *call, struct db *db)
{
    if (!require_owner(call))
        return;
    const char *digits =
        bytes_starts_with(bytes_from(call->id), ID_START) ? call->id + strlen(ID_START) : "";
    bool is_id =
        strlen(digits) == 2 * (size_t)ID_BYTES && !digits[strspn(digits, "0123456789abcdef")];
    auto_rows deleted =
        is_id ? db_run(db, &sql_carer_delete,
                       PARAMS(param_bytes(BYTES_OF(call->account)), param_text(digits)))
              : NULL;
    if (!rows_count(deleted)) {
        outcome_fail(&call->outcome, &problem_not_found);
        return;
    }
    note_change(call);
    audit_event(&call->exchange->audit, "grant_revoked");
    outcome_succeed(&call->outcome, 200, json_pack("{ss sb}", "id", call->id, "revoked", true));
}

size_t carers_erase(struct call *call, struct db *db)
{
    auto_rows deleted = db_run(db, &sql_carer_erase, PARAMS(param_bytes(BYTES_OF(call->account))));
    if (!call->dry_run)
        note_change(call);
    return rows_count(deleted);
}
