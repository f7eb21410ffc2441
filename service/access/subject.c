#include "access/subject.h"

#include "access/carers.h"
#include "base/encoding.h"

#include <stdio.h>

enum {
    /* The rest span tenants, or make tokens whose replay rests on the caller's staying the same. */
    POSSIBLE_SCOPES = SCOPE_ALL & ~(SCOPE_GC | SCOPE_METRICS | SCOPE_TOKENS),
    ID_BYTES = 8,
};

static const struct problem erased = {
    "unauthorized", 401, false, "This token is from before its account was erased. Sign in again."};

const char *subject_loss_reason(const struct problem *problem)
{
    if (problem == &erased)
        return "erased";
    return problem == &problem_foreign_actor ? "no_grant" : NULL;
}

char *subject_check_settings(const struct settings *settings)
{
    static const struct field tenant = {"tenant", &field_key, .max = ACTOR_LIMIT};
    auto_issues issues = {0};
    unsigned scopes = scopes_read(settings->oidc_scopes);
    if (!settings->oidc_issuer != !settings->oidc_tenant)
        return memory_format("--oidc-issuer and --oidc-tenant go together");
    if (settings->oidc_tenant &&
        !field_accepts(&tenant, bytes_from(settings->oidc_tenant), &issues))
        return memory_format("--oidc-tenant takes one line of up to %d bytes", ACTOR_LIMIT);
    if (!scopes || scopes & ~(unsigned)POSSIBLE_SCOPES)
        return memory_format("--oidc-scopes takes some of read, write, ingest, account, "
                             "idempotency and claims, with commas");
    return issuer_check_settings("oidc", settings->oidc_issuer, settings->oidc_audience);
}

static void describe(const struct service *service, const struct jwt *jwt, struct principal *out)
{
    const char *tenant = service->settings->oidc_tenant;
    *out = (struct principal){
        .token_id = "sub_",
        .scopes = scopes_read(service->settings->oidc_scopes),
        .created_at = jwt->issued_at,
        .expires_at = jwt->expires_at,
        .sign_in = {true, vault_hash_account(service->vault, tenant, jwt->subject), jwt->issued_at},
    };
    hex_write(out->token_id + strlen("sub_"),
              (struct bytes){(const char *)&out->sign_in.account, ID_BYTES});
    snprintf(out->tenant, sizeof out->tenant, "%s", tenant);
    snprintf(out->actor, sizeof out->actor, "%s", jwt->subject);
    snprintf(out->name, sizeof out->name, "%s", jwt->subject);
}

const struct problem *subject_find(struct db *db, const struct service *service, struct bytes token,
                                   const char *actor, int64_t since, struct principal *out)
{
    struct jwt jwt;
    const struct problem *problem =
        jwt_verify(service->issuer, service->settings->oidc_audience, token, since, &jwt);
    if (problem)
        return problem;
    describe(service, &jwt, out);
    auto_rows erasure =
        db_run(db, &sql_account_erased_at, PARAMS(param_bytes(BYTES_OF(out->sign_in.account))));
    if (!erasure)
        return &problem_unavailable;
    if (subject_was_erased(&out->sign_in, rows_count(erasure) ? rows_scalar(erasure) : 0))
        return &erased;
    return actor && strcmp(actor, out->actor) != 0 ? carers_act_for(db, service->vault, actor, out)
                                                   : NULL;
}
