#include "proxy/keyed.h"

#include "base/encoding.h"
#include "base/instant.h"
#include "base/log.h"
#include "base/metrics.h"
#include "claims/calls.h"
#include "claims/view.h"
#include "proxy/comparison.h"

#include <poll.h>
#include <sys/param.h>

#define PERSIST_MS (60 * MINUTE_MS)

enum {
    RETRY_PAUSE_MS = 250
};

/* What the entry is to be told. */
enum settlement {
    SETTLE_NOT_YET,
    SETTLE_STORE,
    SETTLE_OMIT,
    SETTLE_FREE,
    SETTLE_UNKNOWN,
};

struct keyed {
    struct ticket ticket; /* First, so that a pointer to it is one to the whole. */
    struct passage *passage;
    struct loop_task verdict;
    struct optional_digest token;
    struct buffer holder;
    struct buffer result;
    enum settlement settlement;
    bool is_out;       /* The ticket is with another thread. */
    bool is_settling;  /* And it carries the settlement. */
    bool may_be_held;  /* The claim was written, though perhaps not committed. */
    int64_t next_at;   /* Of the next renewal or try. */
    int64_t failed_at; /* When the settlement first failed. */
};

static void reveal(struct passage *passage)
{
    if (!passage->is_held)
        return;
    passage->is_held = false;
    passage_resume(passage);
}

static void finish(struct keyed *keyed)
{
    struct passage *passage = keyed->passage;
    attempt_free(&keyed->ticket.attempt);
    buffer_free(&keyed->holder);
    buffer_free(&keyed->result);
    free(keyed);
    passage->keyed = NULL;
    size_t held = passage->message.body.capacity + passage->transfer.answer.body.capacity;
    passage_charge(passage, MIN(passage->charge.bytes, held), PACE_CLIENT);
    reveal(passage);
    passage_release(passage);
}

static void hand_back(struct ticket *ticket)
{
    struct keyed *keyed = (struct keyed *)ticket;
    loop_queue_push(&keyed->passage->proxy->queue, &keyed->verdict);
}

static void submit(struct keyed *keyed, struct claim_request request)
{
    struct ticket *ticket = &keyed->ticket;
    request.token = keyed->token;
    ticket->attempt.request = request;
    ticket->attempt.decision = (struct decision){VERDICT_UNDECIDED};
    ticket->contended_at = 0;
    batcher_submit_all(keyed->passage->proxy->service, &ticket, 1);
}

static void send_settlement(struct keyed *keyed)
{
    struct claim_request request = {OP_PUT, .payload = buffer_bytes(&keyed->result),
                                    .omits_result = keyed->settlement == SETTLE_OMIT};
    if (keyed->settlement == SETTLE_FREE)
        request = (struct claim_request){OP_RELEASE};
    if (keyed->settlement == SETTLE_UNKNOWN)
        request = (struct claim_request){OP_HEARTBEAT, .ends_lease = true};
    keyed->is_out = keyed->is_settling = true;
    submit(keyed, request);
}

static void settle(struct keyed *keyed, enum settlement settlement)
{
    static const char *const events[] = {[SETTLE_STORE] = "stored",
                                         [SETTLE_OMIT] = "omitted",
                                         [SETTLE_FREE] = "freed",
                                         [SETTLE_UNKNOWN] = "unknown"};
    const struct answer *answer = &keyed->passage->transfer.answer;
    keyed->settlement = settlement;
    keyed->passage->event = events[settlement];
    if (settlement == SETTLE_STORE)
        answer_write(&keyed->result, answer);
    if (settlement == SETTLE_OMIT)
        answer_write_status(&keyed->result, answer);
    if (!keyed->is_out)
        send_settlement(keyed);
}

/* For a transfer that has ended, or whose answer is too large to wait for. */
static enum settlement settlement_of(const struct passage *passage)
{
    const struct transfer *transfer = &passage->transfer;
    const struct plan *plan = &passage->proxy->plan;
    int status = transfer->answer.status;
    if (transfer->ending == ENDING_NEVER_SENT || (status < STATUS_END && plan->frees[status]))
        return SETTLE_FREE;
    /* A gateway behind us says with these that it does not know either. */
    if (transfer->ending > ENDING_COMPLETE || (status >= 502 && status <= 504))
        return SETTLE_UNKNOWN;
    return transfer->ending &&
                   transfer->answer.body.size <= (size_t)plan->settings->max_result_bytes
               ? SETTLE_STORE
               : SETTLE_OMIT;
}

static void on_upstream(struct transfer *transfer)
{
    struct passage *passage = PASSAGE_OF(transfer, transfer);
    struct keyed *keyed = passage->keyed;
    if (!passage->is_held)
        passage_resume(passage);
    if (!keyed || keyed->settlement)
        return;
    size_t cap = (size_t)passage->proxy->plan.settings->max_result_bytes;
    if (!transfer->ending && (!transfer->is_full || passage_widen_window(passage, cap)))
        return;
    enum settlement settlement = settlement_of(passage);
    if (transfer->ending > ENDING_NEVER_SENT && settlement == SETTLE_FREE)
        passage_refuse(passage, &problem_upstream_failed,
                       "The upstream did nothing, and its answer broke off. The key is free.");
    if (transfer->ending > ENDING_COMPLETE)
        passage_refuse_for_upstream(passage);
    settle(keyed, settlement);
}

static void replay(struct passage *passage, const struct attempt *attempt)
{
    struct bytes result = attempt_payload(attempt);
    passage->event = "replayed";
    if (result.size > UNCOUNTED_BYTES && !passage_charge(passage, result.size, PACE_CLIENT))
        passage_refuse(passage, &problem_unavailable,
                       "Too many large answers are in progress. Send it again.");
    else if (!answer_read(result, &passage->transfer.answer) ||
             attempt->decision.entry.result == RESULT_OMITTED)
        passage_refuse(passage, &problem_result_omitted, NULL);
    passage->is_own_answer = true;
}

static const char *explain(enum verdict verdict)
{
    if (verdict == VERDICT_KEY_REUSE)
        return "This key was already used for another request, or with other credentials.";
    if (verdict == VERDICT_OUTCOME_UNKNOWN)
        return "The first request with this key got no answer, and may have taken effect. It is "
               "not sent again until an operator has resolved it.";
    return NULL;
}

static void on_claimed(struct keyed *keyed)
{
    struct passage *passage = keyed->passage;
    struct proxy *proxy = passage->proxy;
    enum verdict verdict = keyed->ticket.attempt.decision.verdict;
    keyed->ticket.wait_ms = 0;
    if (verdict == VERDICT_CLAIMED) {
        passage_charge(passage, MIN(passage->charge.bytes, passage->message.body.size),
                       PACE_SERVICE);
        keyed->next_at = monotonic_ms() + proxy->plan.lease_ms / 3;
        transfer_start(&passage->transfer, &proxy->upstream, &passage->message, on_upstream);
        return;
    }
    buffer_free(&passage->message.body);
    passage_charge(passage, 0, PACE_SERVICE);
    if (verdict == VERDICT_REPLAY)
        replay(passage, &keyed->ticket.attempt);
    else
        passage_refuse(passage, verdict_problem(verdict), explain(verdict));
    /* A claim that did commit would otherwise lapse, and wait for a person though nothing was sent.
     */
    if (verdict == VERDICT_UNAVAILABLE && keyed->may_be_held) {
        reveal(passage);
        settle(keyed, SETTLE_FREE);
    } else {
        finish(keyed);
    }
}

/* The caller does not wait for a database that has failed. */
static void on_settlement_failed(struct keyed *keyed)
{
    const struct proxy *proxy = keyed->passage->proxy;
    int64_t now = monotonic_ms();
    if (!keyed->failed_at)
        keyed->failed_at = now;
    keyed->next_at = now + RETRY_PAUSE_MS;
    reveal(keyed->passage);
    bool must_stop = proxy->drain_until && now > proxy->drain_until &&
                     now - keyed->failed_at > proxy->plan.settings->drain_ms;
    if (must_stop || now - keyed->failed_at > PERSIST_MS) {
        log_event("proxy_unsettled", keyed->passage->entry_id);
        finish(keyed);
    }
}

static void on_verdict(struct loop_task *task)
{
    struct keyed *keyed = (struct keyed *)((char *)task - offsetof(struct keyed, verdict));
    const struct attempt *attempt = &keyed->ticket.attempt;
    keyed->is_out = false;
    metrics_record(METRIC_CLAIMS, claim_op_names[attempt->request.op],
                   verdict_event(attempt->decision.verdict), 1);
    if (keyed->is_settling && verdict_problem(attempt->decision.verdict))
        keyed->passage->event = "unsettled";
    if (attempt->request.op == OP_CLAIM)
        on_claimed(keyed);
    else if (keyed->is_settling && attempt->decision.verdict == VERDICT_UNAVAILABLE)
        on_settlement_failed(keyed);
    else if (keyed->is_settling)
        finish(keyed);
    else if (keyed->settlement)
        send_settlement(keyed);
}

void keyed_check(struct keyed *keyed, int64_t now)
{
    if (keyed->passage->transfer.is_full && !keyed->settlement)
        on_upstream(&keyed->passage->transfer);
    if (keyed->is_out || now < keyed->next_at)
        return;
    if (keyed->settlement) {
        send_settlement(keyed);
        return;
    }
    keyed->next_at = now + keyed->passage->proxy->plan.lease_ms / 3;
    keyed->is_out = true;
    submit(keyed, (struct claim_request){OP_HEARTBEAT});
}

/* The connection is suspended, so its socket stays open meanwhile. */
static bool is_abandoned(struct ticket *ticket)
{
    const struct passage *passage = ((struct keyed *)ticket)->passage;
    return passage->proxy->service->draining ||
           poll(&(struct pollfd){passage->connection->socket, POLLRDHUP, 0}, 1, 0) > 0;
}

static void note_decision(struct ticket *ticket)
{
    ((struct keyed *)ticket)->may_be_held |= ticket->attempt.decision.writes;
}

static void claim(struct job *job, struct db *unused)
{
    (void)unused;
    struct keyed *keyed = (struct keyed *)job;
    const struct passage *passage = keyed->passage;
    const struct plan *plan = &passage->proxy->plan;
    struct digest fingerprint = comparison_hash(passage->proxy->service->vault, plan,
                                                &keyed->ticket.attempt.key, &passage->message);
    submit(keyed, (struct claim_request){OP_CLAIM,
                                         {true, fingerprint},
                                         .ttl_ms = plan->ttl_ms,
                                         .lease_ms = plan->lease_ms,
                                         .hold = plan->holds});
}

/* The query is left out, since it often holds a secret. */
static void write_holder(struct buffer *out, const struct message *message)
{
    buffer_format(out, "%.32s ", message->verb);
    for (const char *at = message->target.data;
         *at && *at != '?' && out->size + strlen("%00") <= IDENTIFIER_LIMIT; at++) {
        if ((unsigned char)*at < 0x80)
            buffer_char(out, *at);
        else
            buffer_format(out, "%%%02X", (unsigned char)*at);
    }
}

static struct keyed *keyed_new(struct passage *passage)
{
    const struct plan *plan = &passage->proxy->plan;
    const struct vault *vault = passage->proxy->service->vault;
    const char *header = plan->settings->proxy_actor_header;
    const char *actor = header ? lines_get(&passage->message.lines, header) : "proxy";
    struct keyed *keyed = memory_new(sizeof *keyed);
    *keyed = (struct keyed){
        {.wait_ms = plan->settings->proxy_wait_ms, is_abandoned, note_decision, hand_back},
        passage,
        {.run = on_verdict},
        .token.present = true,
    };
    random_fill(&keyed->token.value, sizeof keyed->token.value);
    write_holder(&keyed->holder, &passage->message);
    struct attempt *attempt = &keyed->ticket.attempt;
    attempt->given = (struct label){.method = bytes_from("proxy"),
                                    .actor = bytes_from(actor),
                                    .key = bytes_from(passage->key),
                                    .holder = buffer_bytes(&keyed->holder)};
    const struct digest account = vault_hash_account(vault, plan->tenant, actor);
    attempt_identify(attempt, vault, plan->tenant, &account);
    memcpy(passage->entry_id, view_entry_id(&attempt->key).text, sizeof passage->entry_id);
    return keyed;
}

void keyed_start(struct passage *passage)
{
    struct message *message = &passage->message;
    bool is_large = message->body.size > UNCOUNTED_BYTES;
    if (message->length == UNKNOWN_LENGTH)
        message->length = (int64_t)message->body.size;
    if (is_large &&
        !passage_charge(passage, message->body.size + comparison_cost(message), PACE_SERVICE)) {
        passage_refuse(passage, &problem_unavailable,
                       "Too many large requests are in progress. Send it again.");
        return;
    }
    struct keyed *keyed = passage->keyed = keyed_new(passage);
    passage->is_held = keyed->is_out = true;
    passage_suspend(passage);
    keyed->ticket.job.run = claim;
    if (!is_large) {
        claim(&keyed->ticket.job, NULL);
    } else if (!lane_submit(passage->proxy->service->lanes[LANE_PARSING], &keyed->ticket.job)) {
        keyed->ticket.attempt.decision.verdict = VERDICT_UNAVAILABLE;
        hand_back(&keyed->ticket);
    }
}
