#include "claims/local_holder.h"

#include "base/instant.h"
#include "base/metrics.h"
#include "claims/calls.h"

/* With the lock held. */
static void send_next(struct local_holder *holder)
{
    if (holder->is_out || holder->is_paused || !holder_has_call(&holder->rules))
        return;
    struct claim_call *claim = &holder->claim;
    bool is_ending = holder->rules.stage == HOLDER_FINISHING;
    claim->request = is_ending ? holder->ending : (struct claim_request){OP_HEARTBEAT};
    claim->request.token = holder->token;
    claim->given.error = holder->error;
    holder->claim.wait_ms = 0;
    holder->sent_at = holder->rules.due_at;
    holder->is_out = true;
    batcher_defer(holder->service, &holder->claim, holder->rules.due_at - monotonic_ms());
}

/* With the lock held. */
static void withdraw(struct local_holder *holder)
{
    if (holder->is_out && batcher_withdraw(&holder->claim))
        holder->is_out = false;
}

static void note_decision(struct claim_call *claim)
{
    ((struct local_holder *)claim)->claim_was_written |= claim->decision.writes;
}

/* A callback may end the holder, so none comes while its lock is held or its call is out, but for
 * a grant, which is not the end. */
static void on_verdict(struct claim_call *claim)
{
    struct local_holder *holder = (struct local_holder *)claim;
    enum claim_op op = claim->request.op;
    enum verdict verdict = claim->decision.verdict;
    metrics_record(METRIC_CLAIMS, claim_op_names[op], verdict_event(verdict), 1);
    bool is_ending = op != OP_CLAIM && op != OP_HEARTBEAT;
    if (is_ending && verdict == VERDICT_UNAVAILABLE && !holder->rules.failing_since &&
        holder->on_delayed)
        holder->on_delayed(holder);

    pthread_mutex_lock(&holder->lock);
    if (holder->service->draining)
        holder_hurry(&holder->rules, holder->service->settings->drain_ms);
    bool is_void = verdict == VERDICT_UNAVAILABLE && !holder->claim_was_written;
    holder_hear(&holder->rules, op, is_void ? VERDICT_UNDECIDED : verdict, holder->sent_at,
                monotonic_ms());
    if (verdict == VERDICT_CLAIMED)
        holder->fence = claim->decision.entry.fence;
    bool is_done = holder->rules.stage == HOLDER_DONE;
    holder->is_out = false;
    send_next(holder);
    pthread_cond_broadcast(&holder->came_back);
    pthread_mutex_unlock(&holder->lock);
    if (op == OP_CLAIM)
        holder->on_claimed(holder, verdict);
    else if (is_done)
        holder->on_done(holder, verdict);
}

void local_holder_claim(struct local_holder *holder, struct claim_request request, int64_t wait_ms)
{
    struct claim_call *claim = &holder->claim;
    if (!holder->token.present) {
        holder->token.present = true;
        random_fill(&holder->token.value, sizeof holder->token.value);
        pthread_mutex_init(&holder->lock, NULL);
        pthread_cond_init(&holder->came_back, NULL);
    }
    request.op = OP_CLAIM;
    request.token = holder->token;
    claim->request = request;
    claim->wait_ms = wait_ms;
    claim->on_decision = note_decision;
    claim->done = on_verdict;
    holder->rules.lease_ms = request.lease_ms;
    holder->sent_at = monotonic_ms();
    holder->is_out = true;
    batcher_submit_all(holder->service, &claim, 1);
}

void local_holder_finish(struct local_holder *holder, struct claim_request ending,
                         struct bytes error, int64_t patience_ms)
{
    pthread_mutex_lock(&holder->lock);
    holder->ending = ending;
    holder->error = error;
    holder->is_paused = false;
    holder_finish(&holder->rules, ending.op, patience_ms, monotonic_ms());
    bool is_done = holder->rules.stage == HOLDER_DONE;
    withdraw(holder);
    send_next(holder);
    pthread_mutex_unlock(&holder->lock);
    if (is_done)
        holder->on_done(holder, VERDICT_UNTOUCHED);
}

void local_holder_pause(struct local_holder *holder)
{
    pthread_mutex_lock(&holder->lock);
    holder->is_paused = true;
    withdraw(holder);
    while (holder->is_out)
        pthread_cond_wait(&holder->came_back, &holder->lock);
    pthread_mutex_unlock(&holder->lock);
}

void local_holder_resume(struct local_holder *holder)
{
    pthread_mutex_lock(&holder->lock);
    holder->is_paused = false;
    send_next(holder);
    pthread_mutex_unlock(&holder->lock);
}

void local_holder_free(struct local_holder *holder)
{
    claim_call_free(&holder->claim);
}
