#include "claims/calls.h"

#include "base/encoding.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "call/owner.h"
#include "claims/answer.h"
#include "claims/fingerprint.h"
#include "claims/round.h"
#include "claims/view.h"

enum {
    TOKEN_RANDOM_BYTES = 18,
};

static void discard(struct claim_call *claim)
{
    struct call *call = claim->call;
    claim_call_free(claim);
    free(claim->texts);
    free(claim);
    call_finish(call);
}

/* A batch has one line in the log, so a call in it that someone may look for gets its own. */
static void log_batched(const struct call *call, const struct claim_call *claim)
{
    auto_buffer line = {0};
    log_begin(&line);
    log_text(&line, "request_id", call->exchange->request_id);
    log_text(&line, "call", call->method->name);
    log_integer(&line, "status", call->outcome.status);
    log_text(&line, "tenant", call->exchange->principal.tenant);
    log_text(&line, "error", call->outcome.problem ? call->outcome.problem->code : NULL);
    if (claim) {
        log_text(&line, "trace_id", claim->given.trace_id.data);
        log_text(&line, "entry_id", view_entry_id(&claim->key).text);
        log_text(&line, "event", verdict_event(claim->decision.verdict));
        log_integer(&line, "attempt", claim->decision.entry.attempt);
    }
    log_end(&line);
    log_flush(&line);
}

static bool is_plain(const struct decision *decision)
{
    return decision->verdict == VERDICT_REPLAY || decision->verdict == VERDICT_STORED ||
           (decision->verdict == VERDICT_CLAIMED && decision->entry.attempt == 1);
}

void claims_conclude(struct call *call)
{
    if (call->round)
        log_batched(call, NULL);
}

void claims_finish(struct claim_call *claim)
{
    struct audit *audit = &claim->call->exchange->audit;
    const char *event = verdict_event(claim->decision.verdict);
    claims_answer(claim);
    audit_event(audit, event);
    audit->has_entry = true;
    audit->entry_trace = claim->trace;
    memcpy(audit->entry_id, view_entry_id(&claim->key).text, sizeof audit->entry_id);
    metrics_record(METRIC_CLAIMS, claim_op_names[claim->request.op], event, 1);
    if (claim->call->round && !is_plain(&claim->decision))
        log_batched(claim->call, claim);
    claim->call->round = NULL;
    discard(claim);
}

static bool is_abandoned(struct claim_call *claim)
{
    return call_is_abandoned(claim->call);
}

/* The key takes part in each hash, so a dump does not show which calls had the same arguments. */
static bool take_fingerprint(struct call *call, struct claim_call *claim)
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
        claim->request.fingerprint = (struct optional_digest){
            true, VAULT_HASH(service->vault, args ? "args" : "fingerprint", BYTES_OF(claim->key),
                             args ? buffer_bytes(&text) : opaque)};
    return true;
}

static bool take_payload(struct claim_call *claim, struct buffer *text)
{
    struct call *call = claim->call;
    struct claim_request *request = &claim->request;
    const char *name = request->op == OP_PUT || request->op == OP_RESOLVE ? "result" : "checkpoint";
    const json_t *value = json_object_get(call->args, name);
    /* An omitted result is stored as null. */
    if (value || request->omits_result)
        json_write(text, value);
    request->payload = buffer_bytes(text);
    int64_t limit = call_service(call)->settings->max_result_bytes;
    if (request->payload.size <= (size_t)limit || request->omits_result)
        return true;
    outcome_explain(&call->outcome, &problem_result_too_large,
                    "The %s has %zu bytes, and the limit is %lld. Store a reference to it instead.",
                    name, request->payload.size, (long long)limit);
    return false;
}

/* A resolve is final, so a slip in it must not leave every retry without an answer. */
static bool check_resolved_result(struct call *call, const struct claim_call *claim)
{
    const struct service *service = call_service(call);
    const struct claim_request *request = &claim->request;
    if (request->op != OP_RESOLVE || !request->payload.data || request->omits_result ||
        !service->check_result)
        return true;
    const char *fault =
        service->check_result(service, claim->tenant, claim->given.method, request->payload);
    if (!fault)
        return true;
    outcome_refuse_field(&call->outcome, "result", "invalid_type", fault);
    return false;
}

static void take_token(struct claim_call *claim, struct buffer *made)
{
    claim->token = json_get_bytes(claim->call->args, "claimToken");
    if (!claim->token.data && claim->request.op == OP_CLAIM) {
        random_text(made, TOKEN_RANDOM_BYTES);
        claim->token = buffer_bytes(made);
    }
    if (claim->token.data)
        claim->request.token = (struct optional_digest){
            true, VAULT_HASH(call_service(claim->call)->vault, "claim-token", BYTES_OF(claim->key),
                             claim->token)};
}

static void take_trace(struct claim_call *claim)
{
    const struct call *call = claim->call;
    if (trace_read(json_get_text(call->args, "traceparent"), &claim->trace) ||
        trace_read(call->exchange->headers[HEADER_TRACEPARENT], &claim->trace))
        claim->given.trace_id = bytes_from(claim->trace.text);
}

static void take_names(struct call *call, struct claim_call *claim)
{
    const struct principal *principal = &call->exchange->principal;
    const json_t *args = call->args;
    struct label *given = &claim->given;
    given->method = json_get_bytes(args, "method");
    given->key = json_get_bytes(args, "key");
    given->actor = *principal->actor ? bytes_from(principal->actor)
                   : call->actor     ? bytes_from(call->actor)
                                     : json_get_bytes(args, "actorId");
    claim_call_identify(claim, call_service(call)->vault, principal->tenant, &call->account);
}

/* Text that is no version stays 0, which an entry has only by a chance of one in 2^64. */
static void take_resolve(struct call *call, struct claim_call *claim)
{
    const struct principal *principal = &call->exchange->principal;
    struct claim_request *request = &claim->request;
    struct bytes version = json_get_bytes(call->args, "version");
    view_read_version(version, &request->version);
    claim->given.resolver_id = bytes_from(principal->token_id);
    claim->given.resolver_name = bytes_from(principal->name);
    claim->given.reason = json_get_bytes(call->args, "reason");
    request->resolve =
        VAULT_HASH(call_service(call)->vault, "resolve", BYTES_OF(claim->key), version,
                   BYTES_OF(request->omits_result), request->payload, claim->given.reason);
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
static void take_options(struct call *call, struct claim_call *claim)
{
    const json_t *args = call->args;
    struct claim_request *request = &claim->request;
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
    request->keep = json_get_flag(args, "keep");
    request->fence = json_get_integer(args, "fence", 0);
    request->keeps_checkpoint = json_get_flag(args, "keepCheckpoint");
    claim->given.holder = json_get_bytes(args, "holder");
}

/* A claim may wait for half a minute, and needs only these of its call meanwhile. And a tree costs
 * several times as much to free on another thread than the one that parsed it. */
static void keep_only_texts(struct claim_call *claim)
{
    struct label *given = &claim->given;
    struct bytes *texts[] = {&given->method, &given->actor, &given->key,   &given->holder,
                             &given->reason, &given->error, &claim->token, &claim->request.payload};
    size_t size = 0;
    for (size_t i = 0; i < COUNT(texts); i++)
        size += texts[i]->size + 1;
    char *end = claim->texts = memory_new(size);
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (!texts[i]->data)
            continue;
        texts[i]->data = memcpy(end, texts[i]->data, texts[i]->size);
        end += texts[i]->size;
        *end++ = '\0';
    }
    json_decref(claim->call->args);
    claim->call->args = NULL;
}

void claims_start(struct call *call)
{
    struct claim_call *claim = memory_zeroed(1, sizeof *claim);
    auto_buffer token = {0};
    auto_buffer payload = {0};
    auto_buffer error = {0};
    claim->call = call;
    claim->job.owner = call_owner(call);
    take_names(call, claim);
    take_options(call, claim);
    take_token(claim, &token);
    take_trace(claim);
    if (!take_fingerprint(call, claim) || !take_payload(claim, &payload) ||
        !check_resolved_result(call, claim)) {
        discard(claim);
        return;
    }
    enum claim_op op = claim->request.op;
    if (op == OP_RESOLVE)
        take_resolve(call, claim);
    if (op == OP_FAIL) {
        text_add_line(&error, json_get_bytes(call->args, "error"), LABEL_ERROR_LIMIT);
        claim->given.error = buffer_bytes(&error);
    }
    if ((op == OP_CLAIM || op == OP_PUT) && json_is_false(json_object_get(call->args, "guardKey")))
        count_unstable_key(claim->given.key);
    claim->wait_ms = json_get_integer(call->args, "waitMs", 0);
    keep_only_texts(claim);
    if (call->round) {
        claim_round_add(call->round, claim);
        return;
    }
    claim->abandoned = is_abandoned;
    claim->done = claims_finish;
    batcher_submit_all(call_service(call), &claim, 1);
}
