#include "claims/round.h"

#include "claims/answer.h"
#include "claims/forms.h"
#include "workers/cost.h"

enum {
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
        if (!exchange_reserve(round->exchange, cost_of_result(unreserved)))
            return VERDICT_UNAVAILABLE;
        round->reserved += unreserved;
    }
    round->shown += size;
    return VERDICT_UNDECIDED;
}

/* Before anything is written, so a call that does not fit has changed nothing. */
static void check_room(struct claim_call *claim)
{
    struct claim_round *round = claim->call->round;
    size_t size = answer_shown_size(claim);
    if (size <= claim->room)
        return;
    pthread_mutex_lock(&round->lock);
    enum verdict refusal = take_room(round, size - claim->room);
    pthread_mutex_unlock(&round->lock);
    if (!refusal) {
        claim->room = size;
        return;
    }
    claim->decision = (struct decision){refusal};
    claim_call_free(claim);
}

static void on_verdict(struct claim_call *claim)
{
    struct claim_round *round = claim->call->round;
    if (--round->undecided)
        return;
    for (size_t i = 0; i < round->calls.count; i++)
        claims_finish(round->calls.items[i]);
    round->calls.count = 0;
    round->done(round);
}

void claim_round_add(struct claim_round *round, struct claim_call *claim)
{
    claim->on_decision = check_room;
    claim->done = on_verdict;
    list_add(&round->calls, claim);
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
    batcher_submit_all(round->exchange->service, (struct claim_call **)round->calls.items,
                       round->calls.count);
    return true;
}
