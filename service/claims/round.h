/* Calls of one request that travel to the database together, each on a key of its own.
 *
 * Give each call its `round`, start it, and then send the round. The calls are finished one after
 * another on one thread, so they can share their exchange. */
#pragma once

#include "base/collections.h"
#include "call/exchange.h"

#include <pthread.h>

struct claim_call;

/* Can be used again once it is done. The room for answers is then still the same one. */
struct claim_round {
    struct exchange *exchange;
    void (*done)(struct claim_round *round);

    /* Private. */
    struct list calls;
    atomic_size_t undecided;
    pthread_mutex_t lock;
    size_t shown;
    size_t reserved;
};

void claim_round_init(struct claim_round *round, struct exchange *exchange,
                      void (*done)(struct claim_round *round));
void claim_round_free(struct claim_round *round);
void claim_round_add(struct claim_round *round, struct claim_call *claim);

/* The rest then wait for the next round, so that a few large batches do not fill the queue. */
bool claim_round_is_full(const struct claim_round *round);

/* False if no call is left to send. Otherwise `done` follows, on any thread. */
bool claim_round_send(struct claim_round *round);
