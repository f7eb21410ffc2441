#include "api/methods/start.h"

#include "call/dry_run.h"
#include "call/owner.h"
#include "claims/claim.h"
#include "claims/transaction.h"
#include "records/read/snapshot.h"
#include "records/write/queue.h"

static void adopt_path_id(struct call *call, struct issues *issues)
{
    const char *name = call->method->id_field;
    if (!name || !call->id || !json_is_object(call->args))
        return;
    const json_t *given = json_object_get(call->args, name);
    if (given && !json_is_null(given) && !json_text_is(given, call->id))
        issues_add(issues, name, "conflicting_fields", "Differs from the id in the path.");
    json_object_set_new(call->args, name, json_string(call->id));
}

/* False if the call names an actor that the token may not act as. */
static bool resolve_account(struct call *call, struct issues *issues)
{
    const struct principal *principal = &call->exchange->principal;
    bool in_args = form_find(call->method->form, "actorId") != NULL;
    const char *named = in_args ? json_get_text(call->args, "actorId") : NULL;
    const struct field field = {call->actor_field, &field_key, .max = ACTOR_LIMIT};
    if (call->actor && !field_accepts(&field, bytes_from(call->actor), issues))
        return true;

    const char *actor = *principal->actor ? principal->actor : call->actor;
    if (!actor)
        actor = named;
    if (!actor) {
        if (!in_args || !json_object_get(call->args, "actorId"))
            issues_add(issues, in_args ? "actorId" : call->actor_field, "required",
                       "This token is not bound to an actor, so the request must name one.");
        return true;
    }
    if ((call->actor && strcmp(call->actor, actor) != 0) || (named && strcmp(named, actor) != 0))
        return false;
    call->account = vault_hash_account(call_service(call)->vault, principal->tenant, actor);
    call->exchange->audit.account = call->account;
    call->exchange->audit.has_account = true;
    return true;
}

static bool finishes_claim(const struct call *call)
{
    int op = call->method->op;
    return (op == OP_PUT || op == OP_HEARTBEAT || op == OP_FAIL || op == OP_RELEASE) &&
           json_get_text(call->args, "claimToken");
}

static bool require_allowance(struct call *call)
{
    struct rate_use *rate_use = &call->exchange->rate_use;
    if (!rate_use->allowances ||
        rate_use_draw(rate_use, finishes_claim(call) ? ALLOWANCE_FINISHING : ALLOWANCE_ORDINARY))
        return true;
    outcome_fail(&call->outcome, &problem_rate_limited);
    return false;
}

static bool require_scope(struct call *call)
{
    const struct method *method = call->method;
    if (call_allows(call, method->scope))
        return true;
    if (!method->other_scope)
        outcome_explain(&call->outcome, &problem_forbidden, "This token lacks the scope %s.",
                        scope_name(method->scope));
    else if (!call_allows(call, method->other_scope))
        outcome_explain(&call->outcome, &problem_forbidden, "This token lacks the scope %s or %s.",
                        scope_name(method->scope), scope_name(method->other_scope));
    return !call->outcome.problem;
}

/* A list, whose method is optional, keeps to the token's methods by itself. */
static bool may_use_claim_method(const struct call *call)
{
    const struct principal *principal = &call->exchange->principal;
    const struct form *form = call->method->form;
    const struct field *method = form_find(form, "method");
    return !principal_limits_methods(principal) || !method || !method->required ||
           !form_find(form, "key") ||
           principal_may_use(principal, json_text(json_object_get(call->args, "method")));
}

static bool admit(struct call *call)
{
    static const struct field replay_key = {"Idempotency-Key", &field_key, .max = IDENTIFIER_LIMIT};
    const struct method *method = call->method;
    auto_issues issues = {0};
    if (!require_allowance(call) || !require_scope(call))
        return false;
    if (call->replay_key.data && !field_accepts(&replay_key, call->replay_key, &issues)) {
        outcome_fail(&call->outcome, &problem_invalid_idempotency_key);
        return false;
    }
    adopt_path_id(call, &issues);
    form_check(method->form, call->args, &issues);
    if (method->write)
        dry_run_read(call, &issues);
    if (!method->has_no_account && !resolve_account(call, &issues))
        outcome_fail(&call->outcome, &problem_foreign_actor);
    else if (issues_count(&issues))
        outcome_invalid(&call->outcome, &issues);
    else if (!may_use_claim_method(call))
        outcome_explain(&call->outcome, &problem_forbidden, "This token may not use that method.");
    return !call->outcome.problem;
}

static void run_work(struct job *job, struct db *db)
{
    struct call *call = (struct call *)job;
    call->method->work(call, db);
    if (db_failure(db) && !call->outcome.status)
        outcome_fail(&call->outcome, &problem_unavailable);
    call_finish(call);
}

static void start_on_lane(struct call *call)
{
    call->job = (struct job){call->method->work ? run_work : snapshot_run, call_owner(call)};
    if (lane_submit(call_service(call)->lanes[call->method->lane], &call->job))
        return;
    outcome_fail(&call->outcome, &problem_unavailable);
    call_finish(call);
}

void call_start(struct call *call)
{
    const struct method *method = call->method;
    if (!admit(call))
        call_finish(call);
    else if (method->start)
        method->start(call);
    else if (method->write)
        write_queue_submit(call_service(call)->writes, call);
    else if (method->change)
        transaction_start_change(call);
    else
        start_on_lane(call);
}
