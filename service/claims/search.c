#include "claims/search.h"

#include "claims/label.h"

/* Semel-Actor is no filter here: a client that always sends it would hide the other accounts. */
static bool read_account(struct call *call, struct search *search)
{
    const struct principal *principal = &call->exchange->principal;
    const char *named = json_get_text(call->args, "actorId");
    const char *actor = *principal->actor ? principal->actor : named;
    if (named && strcmp(named, actor) != 0) {
        outcome_fail(&call->outcome, &problem_foreign_actor);
    } else if (actor) {
        struct digest hash =
            vault_hash_account(call_service(call)->vault, principal->tenant, actor);
        search->has_account = true;
        search->account = label_claims_of(&hash);
    }
    return !call->outcome.problem;
}

static void add_method(const struct call *call, struct search *search, struct bytes method)
{
    columns_add(&search->methods,
                PARAMS(param_integer(label_hash_method(call_service(call)->vault,
                                                       call->exchange->principal.tenant, method))));
}

static bool read_methods(struct call *call, struct search *search)
{
    const struct principal *principal = &call->exchange->principal;
    struct bytes named = json_get_bytes(call->args, "method");
    if (named.data && !principal_may_use(principal, named)) {
        outcome_explain(&call->outcome, &problem_forbidden, "This token may not use that method.");
        return false;
    }
    if (named.data)
        add_method(call, search, named);
    else
        for (const char *each = NULL; (each = principal_next_method(principal, each));)
            add_method(call, search, bytes_from(each));
    return true;
}

bool search_read(struct call *call, struct search *out)
{
    out->tenant = label_hash_tenant(call_service(call)->vault, call->exchange->principal.tenant);
    return read_account(call, out) && read_methods(call, out);
}

void search_free(struct search *search)
{
    columns_free(&search->methods);
}

struct param search_account(const struct search *search)
{
    return param_uuid(search->has_account ? &search->account : NULL);
}

struct param search_methods(struct search *search)
{
    return search->methods.rows ? columns_params(&search->methods, NO_PARAMS).list[0]
                                : param_bytes(NO_BYTES);
}
