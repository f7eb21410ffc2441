#include "proxy/keyed.h"

#include "access/jwt.h"
#include "access/token.h"
#include "base/instant.h"
#include "base/log.h"
#include "call/owner.h"
#include "claims/calls.h"
#include "claims/view.h"
#include "proxy/comparison.h"
#include "proxy/key.h"
#include "proxy/replay.h"
#include "proxy/reuse.h"

#include <sys/param.h>

#define PERSIST_MS (60 * MINUTE_MS)

/* What the entry is to be told. */
enum settlement {
    SETTLE_NOT_YET,
    SETTLE_STORE,
    SETTLE_OMIT,
    SETTLE_FREE,
    SETTLE_UNKNOWN,
};

struct keyed {
    struct local_holder holder; /* First, so that a pointer to it is one to the whole. */
    struct proxy_request *request;
    struct reuse reuse;
    struct job job;
    struct loop_task next;    /* What the loop does once the job or the holder has news. */
    struct loop_task delayed; /* The settlement waits for the database. */
    enum verdict verdict;
    struct jwt caller; /* Under --proxy-oidc-issuer. */
    struct buffer entry_key;
    struct buffer holder_name;
    struct buffer result; /* Or the error. */
    enum settlement settlement;
    int64_t deadline; /* 0 until it is forwarded. */
};

static void reveal(struct proxy_request *request)
{
    if (!request->is_held)
        return;
    request->is_held = false;
    http_resume(&request->http);
}

static void finish(struct keyed *keyed)
{
    struct proxy_request *request = keyed->request;
    local_holder_free(&keyed->holder);
    reuse_free(&keyed->reuse);
    buffer_free(&keyed->entry_key);
    buffer_free(&keyed->holder_name);
    buffer_free(&keyed->result);
    free(keyed);
    request->keyed = NULL;
    if (request->key && !transfer_is_running(&request->transfer))
        buffer_free(&request->message.body);
    size_t held = request->message.body.capacity + request->transfer.answer.body.capacity;
    http_charge(&request->http, MIN(request->http.charge.bytes, held), PACE_CLIENT);
    reveal(request);
    proxy_release(request);
}

/* From any thread. */
static void hand_back(struct keyed *keyed, void (*next)(struct loop_task *task))
{
    keyed->next.run = next;
    loop_queue_push(&keyed->request->http.loop->queue, &keyed->next);
}

static void end_settled(struct loop_task *task)
{
    struct keyed *keyed = OWNER_OF(task, struct keyed, next);
    if (verdict_problem(keyed->verdict))
        keyed->request->event = "unsettled";
    if (keyed->verdict == VERDICT_UNAVAILABLE)
        log_event("proxy_unsettled", keyed->request->entry_id);
    finish(keyed);
}

static void on_settled(struct local_holder *holder, enum verdict verdict)
{
    ((struct keyed *)holder)->verdict = verdict;
    hand_back((struct keyed *)holder, end_settled);
}

/* The caller does not wait for a database that has failed. */
static void reveal_unsettled(struct loop_task *task)
{
    struct proxy_request *request = OWNER_OF(task, struct keyed, delayed)->request;
    request->event = "unsettled";
    reveal(request);
}

static void on_delayed(struct local_holder *holder)
{
    struct keyed *keyed = (struct keyed *)holder;
    keyed->delayed.run = reveal_unsettled;
    loop_queue_push(&keyed->request->http.loop->queue, &keyed->delayed);
}

static void release(struct reuse *reuse)
{
    local_holder_finish(&OWNER_OF(reuse, struct keyed, reuse)->holder,
                        (struct claim_request){OP_RELEASE}, NO_BYTES, PERSIST_MS);
}

static void write_error(struct buffer *out, const struct transfer *transfer)
{
    static const char *const errors[] = {
        [ENDING_BROKEN] = "The connection to the upstream broke before its answer was whole.",
        [ENDING_SILENT] = "The upstream was silent for --proxy-timeout-ms.",
        [ENDING_OVERDUE] = "The upstream did not finish within --proxy-max-call-ms.",
    };
    if (transfer->has_head)
        buffer_format(out, "The upstream answered %d.", transfer->answer.status);
    if (transfer->ending > ENDING_NEVER_SENT)
        buffer_format(out, "%s%s", out->size ? " " : "", errors[transfer->ending]);
}

static bool is_whole_and_small(const struct proxy_request *request)
{
    return request->transfer.ending == ENDING_COMPLETE &&
           request->transfer.answer.body.size <= (size_t)request->plan->settings->max_result_bytes;
}

static void settle(struct keyed *keyed, enum settlement settlement)
{
    static const char *const events[] = {[SETTLE_STORE] = "stored",
                                         [SETTLE_OMIT] = "omitted",
                                         [SETTLE_FREE] = "freed",
                                         [SETTLE_UNKNOWN] = "unknown"};
    struct proxy_request *request = keyed->request;
    const struct answer *answer = &request->transfer.answer;
    struct buffer *result = &keyed->result;
    keyed->settlement = settlement;
    request->event = events[settlement];
    if (settlement == SETTLE_UNKNOWN) {
        write_error(result, &request->transfer);
        local_holder_finish(&keyed->holder, (struct claim_request){OP_FAIL}, buffer_bytes(result),
                            PERSIST_MS);
    } else if (settlement != SETTLE_FREE) {
        if (settlement == SETTLE_OMIT || request->plan->sender)
            answer_write_status(result, answer);
        else
            answer_write(result, answer);
        local_holder_finish(&keyed->holder,
                            (struct claim_request){OP_PUT, .payload = buffer_bytes(result),
                                                   .omits_result = settlement == SETTLE_OMIT},
                            NO_BYTES, PERSIST_MS);
    } else if (answer->status / 100 == 3 && is_whole_and_small(request) && !request->plan->sender) {
        answer_write(result, answer);
        reuse_keep_redirect(&keyed->reuse, buffer_bytes(result), release);
    } else {
        release(&keyed->reuse);
    }
}

/* For a transfer that has ended, or whose answer is too large to wait for. */
static enum settlement settlement_of(const struct proxy_request *request)
{
    const struct transfer *transfer = &request->transfer;
    int status = transfer->answer.status;
    if (transfer->ending == ENDING_NEVER_SENT ||
        (status < STATUS_END && request->plan->frees[status]))
        return SETTLE_FREE;
    /* A gateway, or a framework whose handler has timed out, does not know either. */
    if (!transfer->has_head || status == 408 || (status >= 502 && status <= 504))
        return SETTLE_UNKNOWN;
    if (request->plan->sender || is_whole_and_small(request))
        return SETTLE_STORE;
    return transfer->ending > ENDING_COMPLETE ? SETTLE_UNKNOWN : SETTLE_OMIT;
}

static void on_upstream(struct transfer *transfer)
{
    struct proxy_request *request = OWNER_OF(transfer, struct proxy_request, transfer);
    struct keyed *keyed = request->keyed;
    if (!request->is_held && http_has_connection(&request->http))
        http_resume(&request->http);
    if (!keyed || keyed->settlement)
        return;
    size_t cap = (size_t)request->plan->settings->max_result_bytes;
    if (!transfer->ending && (!transfer->is_full || proxy_widen_window(request, cap)))
        return;
    enum settlement settlement = settlement_of(request);
    if (transfer->ending > ENDING_NEVER_SENT && settlement == SETTLE_FREE)
        http_refuse(&request->http, &problem_upstream_failed,
                    "The upstream did nothing, and its answer broke off. The key is free.");
    if (transfer->ending > ENDING_COMPLETE)
        proxy_refuse_for_upstream(request);
    settle(keyed, settlement);
}

void keyed_check(struct keyed *keyed, int64_t now)
{
    struct transfer *transfer = &keyed->request->transfer;
    if (keyed->settlement || !keyed->deadline)
        return;
    if (now > keyed->deadline)
        transfer_stop(transfer, ENDING_OVERDUE);
    else if (transfer->is_full)
        on_upstream(transfer);
}

static void forward(struct keyed *keyed)
{
    struct proxy_request *request = keyed->request;
    http_charge(&request->http, MIN(request->http.charge.bytes, request->message.body.size),
                PACE_SERVICE);
    keyed->deadline = monotonic_ms() + request->plan->settings->proxy_max_call_ms;
    transfer_start(&request->transfer, &proxy_loop_of(request)->upstream, &request->message,
                   on_upstream);
}

static void follow_verdict(struct loop_task *task)
{
    struct keyed *keyed = OWNER_OF(task, struct keyed, next);
    struct proxy_request *request = keyed->request;
    const struct claim_call *claim = &keyed->holder.claim;
    if (keyed->verdict == VERDICT_CLAIMED) {
        forward(keyed);
    } else if (keyed->verdict == VERDICT_KEY_REUSE) {
        reuse_judge(&keyed->reuse);
    } else if (keyed->verdict == VERDICT_UNAVAILABLE) {
        /* A claim that did commit would lapse, and wait for a person though nothing was sent. */
        replay_refusal(request, claim);
        buffer_free(&request->message.body);
        http_charge(&request->http, 0, PACE_SERVICE);
        reveal(request);
        release(&keyed->reuse);
    } else {
        if (keyed->verdict == VERDICT_REPLAY)
            replay_entry(request, claim);
        else
            replay_refusal(request, claim);
        finish(keyed);
    }
}

static void on_claimed(struct local_holder *holder, enum verdict verdict)
{
    ((struct keyed *)holder)->verdict = verdict;
    hand_back((struct keyed *)holder, follow_verdict);
}

/* The connection is suspended, so its socket stays open meanwhile. */
static bool is_abandoned(struct claim_call *claim)
{
    const struct proxy_request *request = ((struct keyed *)claim)->request;
    return request->service->draining || http_client_has_left(&request->http);
}

static void claim(struct reuse *reuse, struct optional_digest fingerprint, int64_t fence)
{
    const struct plan *plan = reuse->request->plan;
    local_holder_claim(&OWNER_OF(reuse, struct keyed, reuse)->holder,
                       (struct claim_request){OP_CLAIM, fingerprint, .ttl_ms = plan->ttl_ms,
                                              .lease_ms = plan->lease_ms, .hold = plan->holds,
                                              .fence = fence},
                       plan->wait_ms);
}

static void on_answered(struct reuse *reuse)
{
    finish(OWNER_OF(reuse, struct keyed, reuse));
}

/* The query is left out, since it often holds a secret. */
static void write_holder_name(struct buffer *out, const struct message *message)
{
    buffer_format(out, "%.32s ", message->verb);
    for (const char *at = message->target;
         *at && *at != '?' && out->size + strlen("%00") <= IDENTIFIER_LIMIT; at++) {
        if ((unsigned char)*at < 0x80)
            buffer_char(out, *at);
        else
            buffer_format(out, "%%%02X", (unsigned char)*at);
    }
}

static const struct problem *verify_caller(struct keyed *keyed)
{
    const struct proxy_request *request = keyed->request;
    const struct lines *lines = &request->message.lines;
    struct bytes token = token_from_header(lines_get(lines, "Authorization"));
    if (!token.data || lines_count(lines, "Authorization") != 1)
        return &problem_unauthorized;
    return jwt_verify(request->plan->issuer, request->plan->settings->proxy_oidc_audience, token,
                      request->http.started_us, &keyed->caller);
}

/* All that reads the body or checks a signature. For any thread. False if it must be called again,
 * once the issuer has answered. */
static bool identify(struct keyed *keyed)
{
    struct proxy_request *request = keyed->request;
    const struct plan *plan = request->plan;
    const struct vault *vault = request->service->vault;
    if (!request->key)
        key_read_body(request);
    if (!request->key || request->http.refusal)
        return true;
    const struct problem *problem = plan->issuer ? verify_caller(keyed) : NULL;
    if (problem == &jwt_pending && !request->service->draining)
        return false;
    if (problem) {
        http_refuse(&request->http, problem, NULL);
        return true;
    }
    if (plan->sender)
        comparison_write_delivery(&keyed->entry_key, vault, plan, request->key, &request->message);
    write_holder_name(&keyed->holder_name, &request->message);
    struct claim_call *claim = &keyed->holder.claim;
    const char *actor = plan->issuer ? keyed->caller.subject : key_actor(request);
    claim->given =
        (struct label){.method = bytes_from("proxy"),
                       .actor = bytes_from(actor),
                       .key = bytes_from(plan->sender ? keyed->entry_key.data : request->key),
                       .holder = buffer_bytes(&keyed->holder_name)};
    const struct digest account = vault_hash_account(vault, plan->tenant, actor);
    claim_call_identify(claim, vault, plan->tenant, &account);
    keyed->reuse.owner = claim->job.owner = owner_of(plan->tenant, &account);
    memcpy(request->entry_id, view_entry_id(&claim->key).text, sizeof request->entry_id);
    if (!plan->sender)
        keyed->reuse.fingerprint =
            comparison_fingerprint(vault, plan, &claim->key, &request->message);
    if (request->message.body.size > SMALL_BYTES)
        reuse_prepare(&keyed->reuse);
    return true;
}

static void begin(struct loop_task *task)
{
    struct keyed *keyed = OWNER_OF(task, struct keyed, next);
    struct proxy_request *request = keyed->request;
    if (!request->key || request->http.refusal) {
        finish(keyed);
        return;
    }
    /* The answer may be one that is not kept, so its caller gets one timeout more in a drain. */
    request->http.extra_drain_ms = request->plan->settings->proxy_timeout_ms;
    http_suspend(&request->http);
    if (request->plan->sender)
        reuse_find_delivery(&keyed->reuse);
    else
        claim(&keyed->reuse, (struct optional_digest){true, keyed->reuse.fingerprint}, 0);
}

static void identify_on_worker(struct job *job, struct db *unused)
{
    (void)unused;
    struct keyed *keyed = OWNER_OF(job, struct keyed, job);
    if (identify(keyed))
        hand_back(keyed, begin);
    else
        lane_defer(keyed->request->service->lanes[LANE_PARSING], job, JWT_PAUSE_MS);
}

void keyed_start(struct proxy_request *request)
{
    struct message *message = &request->message;
    bool is_large = message->body.size > SMALL_BYTES;
    if (message->length == UNKNOWN_LENGTH)
        message->length = (int64_t)message->body.size;
    if (is_large &&
        !http_charge(&request->http, message->body.size + comparison_cost(message), PACE_SERVICE)) {
        http_refuse_for_room(&request->http);
        return;
    }
    struct keyed *keyed = request->keyed = memory_new(sizeof *keyed);
    *keyed = (struct keyed){
        {{.abandoned = is_abandoned}, request->service, on_claimed, on_delayed, on_settled},
        request,
        {request, &keyed->holder.claim, .on_answered = on_answered, .on_claim = claim},
        {identify_on_worker, owner_of(request->plan->tenant, NULL)},
    };
    request->is_held = true;
    if (!is_large && !request->plan->issuer) {
        identify(keyed);
        begin(&keyed->next);
        return;
    }
    http_suspend(&request->http);
    if (!lane_submit(request->service->lanes[LANE_PARSING], &keyed->job)) {
        http_refuse(&request->http, &problem_unavailable, NULL);
        hand_back(keyed, begin);
    }
}
