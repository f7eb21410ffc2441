/* Runs a method that reads records, in one snapshot of its account. */
#pragma once

#include "records/ledger/ledger.h"
#include "workers/lane.h"

/* The job is a `struct call`, which this finishes. */
void snapshot_run(struct job *job, struct db *db);

/* The account's change counter, and its value after the last erasure. */
int64_t snapshot_counter(struct ledger *ledger);
int64_t snapshot_erased_at(struct ledger *ledger);

enum change_standing {
    CHANGE_KNOWN,
    CHANGE_ERASED, /* It is from before the last erasure. */
    CHANGE_LOST,   /* It is from a history that a rollback has lost, or from a recovered copy. */
    CHANGE_AHEAD,  /* The account has not got so far, and no recovery explains that. */
};

/* Whether a client that has reached that change can go on from it. */
enum change_standing snapshot_place_change(struct ledger *ledger, int64_t change);
