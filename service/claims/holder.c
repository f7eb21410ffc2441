#include "claims/holder.h"

#include <sys/param.h>

enum {
    RENEWALS_PER_LEASE = 5,
    TRIES_PER_LEASE = 20,
    LONGEST_INTERVAL_MS = 60000,
    LONGEST_RETRY_MS = 1000,
    SHORTEST_PAUSE_MS = 25,
    LONGEST_PAUSE_MS = 400,
};

static bool is_answer(enum verdict verdict)
{
    return verdict != VERDICT_UNAVAILABLE && verdict != VERDICT_UNDECIDED;
}

static void plan_renewal(struct holder *holder)
{
    holder->op = OP_HEARTBEAT;
    holder->due_at =
        holder->renewed_at + MIN(holder->lease_ms / RENEWALS_PER_LEASE, LONGEST_INTERVAL_MS);
}

/* A repeated claim renews nothing, so the lease counts from the first that may have been granted.
 */
static void hear_claim(struct holder *holder, enum verdict verdict, int64_t sent_at)
{
    if (!holder->may_hold)
        holder->renewed_at = sent_at;
    holder->may_hold |= verdict == VERDICT_CLAIMED || verdict == VERDICT_UNAVAILABLE;
    holder->stage = verdict == VERDICT_CLAIMED ? HOLDER_WORKING : HOLDER_IDLE;
    plan_renewal(holder);
}

static void hear_renewal(struct holder *holder, enum verdict verdict, int64_t sent_at, int64_t now)
{
    if (verdict == VERDICT_RENEWED) {
        holder->renewed_at = sent_at;
        plan_renewal(holder);
    } else if (verdict == VERDICT_CLAIM_LOST || verdict == VERDICT_ERASED) {
        holder->stage = HOLDER_LOST;
    } else {
        holder->due_at = now + MIN(holder->lease_ms / TRIES_PER_LEASE + 1, LONGEST_RETRY_MS);
    }
}

static void hear_ending(struct holder *holder, enum verdict verdict, int64_t sent_at, int64_t now)
{
    if (!is_answer(verdict) && !holder->failing_since)
        holder->failing_since = sent_at;
    if (is_answer(verdict) || now - holder->failing_since >= holder->patience_ms)
        holder->stage = HOLDER_DONE;
    holder->pause_ms = MIN(MAX(holder->pause_ms * 2, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    holder->due_at = now + holder->pause_ms;
}

void holder_hear(struct holder *holder, enum claim_op op, enum verdict verdict, int64_t sent_at,
                 int64_t now)
{
    if (op == OP_CLAIM)
        hear_claim(holder, verdict, sent_at);
    else if (op != OP_HEARTBEAT)
        hear_ending(holder, verdict, sent_at, now);
    else if (holder->stage == HOLDER_WORKING)
        hear_renewal(holder, verdict, sent_at, now);
}

/* One that has lost its lease still tells: after a resolve as not done, a late result counts. */
void holder_finish(struct holder *holder, enum claim_op op, int64_t patience_ms, int64_t now)
{
    holder->stage = holder->may_hold ? HOLDER_FINISHING : HOLDER_DONE;
    holder->op = op;
    holder->due_at = now;
    holder->patience_ms = patience_ms;
    holder->failing_since = holder->pause_ms = 0;
}

void holder_hurry(struct holder *holder, int64_t patience_ms)
{
    holder->patience_ms = MIN(holder->patience_ms, patience_ms);
}
