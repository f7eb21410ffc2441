/* The memory that requests may hold together, and each token's share of it. Any thread may call.
 *
 * A token may hold three quarters of the limit, and half of it where the client sets the pace. A
 * request that needs more than the share counts as the whole share: so the largest requests can be
 * served, one at a time, and other tokens still find room. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct budget {
    pthread_mutex_t lock;
    size_t limit;
    size_t counted;
    void *shares; /* A tree, by token id, of those that hold anything. */
};

/* Who decides how long the memory is held. */
enum pace {
    PACE_SERVICE,
    PACE_CLIENT, /* A body that is arriving, or an answer that is being read. */
};

/* What one request holds. Zero-initialised is nothing. One thread uses it at a time. */
struct charge {
    size_t bytes;
    enum pace pace;
    struct share *share;
};

/* Makes the charge `bytes` in all. False, with nothing changed, if there is no room for that.
 * Lowering a charge always succeeds, and every charge must end at 0. */
bool budget_charge(struct budget *budget, struct charge *charge, const char *token_id, size_t bytes,
                   enum pace pace);
