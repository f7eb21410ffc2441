/* The memory that requests may hold together, on both ports, and each tenant's and token's share
 * of it. Any thread may call. cost.h says how much to ask for.
 *
 * A token may hold three quarters of the limit, and half of it where the client sets the pace. A
 * request that needs more than the share counts as the whole share: so the largest requests can be
 * served, one at a time, and other tokens still find room. A tenant's tokens together may hold
 * seven eighths, so that other tenants do too. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct budget {
    pthread_mutex_t lock;
    size_t limit;
    size_t counted;
    void *shares; /* A tree of the tenants and tokens that hold anything. */
};

/* Who decides how long the memory is held. */
enum pace {
    PACE_SERVICE,
    PACE_CLIENT, /* A body that is arriving, or an answer that is being read. */
};

/* Both are borrowed. */
struct payer {
    const char *tenant;
    const char *token_id;
};

/* What one request holds. Zero-initialised is nothing. One thread uses it at a time. */
struct charge {
    size_t bytes;
    enum pace pace;
    struct share *share; /* Its token's. */
};

/* Makes the charge `bytes` in all. False, with nothing changed, if there is no room for that.
 * Lowering a charge always succeeds, and every charge must end at 0. */
bool budget_charge(struct budget *budget, struct charge *charge, struct payer payer, size_t bytes,
                   enum pace pace);
