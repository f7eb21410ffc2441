#include "claims/calls.h"

#include "base/encoding.h"
#include "base/metrics.h"
#include "base/text.h"
#include "call/owner.h"
#include "claims/fingerprint.h"
#include "claims/pending.h"
#include "claims/round.h"
#include "claims/view.h"

enum {
    TOKEN_RANDOM_BYTES = 18,
};

static void discard(struct pending *pending)
{
    struct call *call = pending->call;
    attempt_free(&pending->ticket.attempt);
    buffer_free(&pending->token);
    buffer_free(&pending->payload);
    buffer_free(&pending->error);
    free(pending);
    call_finish(call);
}

void pending_finish(struct pending *pending)
{
    const struct attempt *attempt = &pending->ticket.attempt;
    struct audit *audit = &pending->call->exchange->audit;
    const char *event = verdict_event(attempt->decision.verdict);
    pending_answer(pending);
    audit_event(audit, event);
    audit->has_entry = true;
    memcpy(audit->entry_id, view_entry_id(&attempt->key).text, sizeof audit->entry_id);
    metrics_record(METRIC_CLAIMS, claim_op_names[attempt->request.op], event, 1);
    discard(pending);
}

static void on_verdict(struct ticket *ticket)
{
    pending_finish((struct pending *)ticket);
}

static bool is_abandoned(struct ticket *ticket)
{
    return call_is_abandoned(((struct pending *)ticket)->call);
}

/* The key takes part in each hash, so a dump does not show which calls had the same arguments. */
static bool take_fingerprint(struct call *call, struct attempt *attempt)
{
    const struct service *service = call_service(call);
    struct bytes opaque = json_get_bytes(call->args, "requestFingerprint");
    json_t *args = service->settings->fingerprint_args ? json_object_get(call->args, "args") : NULL;
    auto_buffer text = {0};
    if (args && !fingerprint_text(&text, args, json_object_get(call->args, "ignore"))) {
        outcome_refuse_field(&call->outcome, "args", "out_of_range",
                             "Holds a number beyond 64 bits, or half a surrogate pair. Send such a "
                             "number as a string.");
        return false;
    }
    if (args || opaque.data)
        attempt->request.fingerprint = (struct optional_digest){
            true, VAULT_HASH(service->vault, args ? "args" : "fingerprint", BYTES_OF(attempt->key),
                             args ? buffer_bytes(&text) : opaque)};
    return true;
}

static bool take_payload(struct pending *pending)
{
    struct call *call = pending->call;
    struct claim_request *request = &pending->ticket.attempt.request;
    const char *name = request->op == OP_PUT || request->op == OP_RESOLVE ? "result" : "checkpoint";
    const json_t *value = json_object_get(call->args, name);
    /* An omitted result is stored as null, which a replica of format 1 can replay. */
    if (value || request->omits_result)
        json_write(&pending->payload, value);
    request->payload = buffer_bytes(&pending->payload);
    int64_t limit = call_service(call)->settings->max_result_bytes;
    if (request->payload.size <= (size_t)limit || request->omits_result)
        return true;
    outcome_explain(&call->outcome, &problem_result_too_large,
                    "The %s has %zu bytes, and the limit is %lld. Store a reference to it instead.",
                    name, request->payload.size, (long long)limit);
    return false;
}

/* A resolve is final, so a slip in it must not leave every retry without an answer. */
static bool check_resolved_result(struct call *call, const struct attempt *attempt)
{
    const struct service *service = call_service(call);
    const struct claim_request *request = &attempt->request;
    if (request->op != OP_RESOLVE || !request->payload.data || request->omits_result ||
        !service->check_result)
        return true;
    const char *fault =
        service->check_result(service, attempt->tenant, attempt->given.method, request->payload);
    if (!fault)
        return true;
    outcome_refuse_field(&call->outcome, "result", "invalid_type", fault);
    return false;
}

static void take_token(struct pending *pending)
{
    struct attempt *attempt = &pending->ticket.attempt;
    struct bytes given = json_get_bytes(pending->call->args, "claimToken");
    if (given.data)
        buffer_add(&pending->token, given);
    else if (attempt->request.op == OP_CLAIM)
        random_text(&pending->token, TOKEN_RANDOM_BYTES);
    if (pending->token.data)
        attempt->request.token = (struct optional_digest){
            true, VAULT_HASH(call_service(pending->call)->vault, "claim-token",
                             BYTES_OF(attempt->key), buffer_bytes(&pending->token))};
}

static void take_names(struct call *call, struct attempt *attempt)
{
    const struct principal *principal = &call->exchange->principal;
    const json_t *args = call->args;
    struct label *given = &attempt->given;
    given->method = json_get_bytes(args, "method");
    given->key = json_get_bytes(args, "key");
    given->actor = *principal->actor ? bytes_from(principal->actor)
                   : call->actor     ? bytes_from(call->actor)
                                     : json_get_bytes(args, "actorId");
    attempt_identify(attempt, call_service(call)->vault, principal->tenant, &call->account);
}

/* Text that is no version stays 0, which an entry has only by a chance of one in 2^64. */
static void take_resolve(struct call *call, struct attempt *attempt)
{
    const struct principal *principal = &call->exchange->principal;
    struct claim_request *request = &attempt->request;
    struct bytes version = json_get_bytes(call->args, "version");
    view_read_version(version, &request->version);
    attempt->given.resolver_id = bytes_from(principal->token_id);
    attempt->given.resolver_name = bytes_from(principal->name);
    attempt->given.reason = json_get_bytes(call->args, "reason");
    request->resolve =
        VAULT_HASH(call_service(call)->vault, "resolve", BYTES_OF(attempt->key), version,
                   BYTES_OF(request->omits_result), request->payload, attempt->given.reason);
}

/* Its caller has asked for such a key, but it is usually a bug that makes every job after the first
 * a replay. */
static void count_unstable_key(struct bytes key)
{
    enum shape shape = guard_classify_key(key);
    if (shape != SHAPE_STABLE)
        metrics_record(METRIC_UNSTABLE_KEYS, shape_name(shape), NULL, 1);
}

/* Only the members that the op's form has can be there, so the rest are not looked for. */
static void take_options(struct call *call, struct attempt *attempt)
{
    const json_t *args = call->args;
    struct claim_request *request = &attempt->request;
    request->op = (enum claim_op)call->method->op;
    if (request->op == OP_GET)
        return;
    request->names_ttl = json_has(args, "ttlMs");
    request->ttl_ms = json_get_integer(args, "ttlMs", call_service(call)->settings->ttl_ms);
    request->omits_result = json_get_flag(args, "resultOmitted");
    if (request->op == OP_PUT)
        return;
    request->lease_ms = json_get_integer(args, "leaseMs", 0);
    request->hold = !json_text_is(json_object_get(args, "onLapse"), "retry");
    request->fence = json_get_integer(args, "fence", 0);
    request->keeps_checkpoint = json_get_flag(args, "keepCheckpoint");
    attempt->given.holder = json_get_bytes(args, "holder");
}

void claims_start(struct call *call)
{
    struct pending *pending = memory_zeroed(1, sizeof *pending);
    struct ticket *ticket = &pending->ticket;
    struct attempt *attempt = &ticket->attempt;
    pending->call = call;
    ticket->job.owner = call_owner(call);
    take_names(call, attempt);
    take_options(call, attempt);
    take_token(pending);
    if (!take_fingerprint(call, attempt) || !take_payload(pending) ||
        !check_resolved_result(call, attempt)) {
        discard(pending);
        return;
    }
    enum claim_op op = attempt->request.op;
    if (op == OP_RESOLVE)
        take_resolve(call, attempt);
    if (op == OP_FAIL) {
        text_add_line(&pending->error, json_get_bytes(call->args, "error"), LABEL_ERROR_LIMIT);
        attempt->given.error = buffer_bytes(&pending->error);
    }
    if ((op == OP_CLAIM || op == OP_PUT) && json_is_false(json_object_get(call->args, "guardKey")))
        count_unstable_key(attempt->given.key);
    ticket->wait_ms = json_get_integer(call->args, "waitMs", 0);
    /* A claim may wait for half a minute, and needs none of its args meanwhile. They are also
     * cheapest to free on the thread that parsed them. */
    json_object_del(call->args, "args");
    if (call->round) {
        claim_round_add(call->round, pending);
        return;
    }
    ticket->abandoned = is_abandoned;
    ticket->done = on_verdict;
    batcher_submit_all(call_service(call), &ticket, 1);
}
