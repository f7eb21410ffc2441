/* Work that has a worker and a transaction to itself: an import, a restore, an erasure, or a change
 * that belongs to no account. It holds its Idempotency-Key from before it starts, so that a retry
 * on any replica is turned away, and is tried again while it meets a lock. */
#pragma once

#include "claims/kept.h"

#define CONTENDED_LIMIT_MS 30000 /* How long a write waits behind, say, its account's import. */

struct transaction {
    struct job job;
    struct call *call;
    struct kept kept;
    /* One try, which sets the call's outcome, and commits it under the key if it is worth keeping.
     */
    void (*run)(struct transaction *transaction, struct db *db);
    void (*done)(struct transaction *transaction);

    struct key_holder *holder; /* NULL without a key. */
    int64_t contended_at;
};

/* Calls `done` exactly once, on any thread. */
void transaction_start(struct transaction *transaction);

/* Runs the call's method `change`, and finishes the call. */
void transaction_start_change(struct call *call);

/* Queues the call's outcome for its claimed key. False, with the outcome set, if the claim is lost.
 */
bool transaction_keep(struct transaction *transaction, struct db *db);
