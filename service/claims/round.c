#include "claims/round.h"

#include "claims/forms.h"
#include "claims/pending.h"

enum {
    /* A shown byte is held as it was opened, in its call's outcome, and in the reply. */
    COST_PER_BYTE = 3,
    RESERVE_STEP = 64 << 10,
    ROUND_LIMIT = 256,
};

void claim_round_init(struct claim_round *round, struct exchange *exchange,
                      void (*done)(struct claim_round *round))
{
    *round = (struct claim_round){exchange, done, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void claim_round_free(struct claim_round *round)
{
    list_free(&round->calls);
}

/* With the lock held. VERDICT_UNDECIDED if there is room. */
static enum verdict take_room(struct claim_round *round, size_t size)
{
    if (round->shown && round->shown + size > CLAIMS_BATCH_ANSWER_LIMIT)
        return VERDICT_ASK_ALONE;
    size_t unreserved = round->shown + size - round->reserved;
    if (unreserved >= RESERVE_STEP) {
        if (!exchange_reserve(round->exchange, unreserved * COST_PER_BYTE))
            return VERDICT_UNAVAILABLE;
        round->reserved += unreserved;
    }
    round->shown += size;
    return VERDICT_UNDECIDED;
}

/* Before anything is written, so a call that does not fit has changed nothing. */
static void check_room(struct ticket *ticket)
{
    struct pending *pending = (struct pending *)ticket;
    struct claim_round *round = pending->call->round;
    size_t size = pending_shown_size(pending);
    if (size <= pending->room)
        return;
    pthread_mutex_lock(&round->lock);
    enum verdict refusal = take_room(round, size - pending->room);
    pthread_mutex_unlock(&round->lock);
    if (!refusal) {
        pending->room = size;
        return;
    }
    ticket->attempt.decision = (struct decision){refusal};
    attempt_free(&ticket->attempt);
}

static void on_verdict(struct ticket *ticket)
{
    struct claim_round *round = ((struct pending *)ticket)->call->round;
    if (--round->undecided)
        return;
    for (size_t i = 0; i < round->calls.count; i++)
        pending_finish(round->calls.items[i]);
    round->calls.count = 0;
    round->done(round);
}

void claim_round_add(struct claim_round *round, struct pending *pending)
{
    pending->ticket.on_decision = check_room;
    pending->ticket.done = on_verdict;
    list_add(&round->calls, pending);
}

bool claim_round_is_full(const struct claim_round *round)
{
    return round->calls.count >= ROUND_LIMIT;
}

bool claim_round_send(struct claim_round *round)
{
    if (!round->calls.count)
        return false;
    round->undecided = round->calls.count;
    batcher_submit_all(round->exchange->service, (struct ticket **)round->calls.items,
                       round->calls.count);
    return true;
}
