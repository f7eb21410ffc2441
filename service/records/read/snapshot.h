/* Runs a method that reads records, in one snapshot of its account. */
#pragma once

#include "records/ledger/ledger.h"
#include "workers/lane.h"

/* The job is a `struct call`, which this finishes. */
void snapshot_run(struct job *job, struct db *db);

/* The account's change counter, and its value after the last erasure. */
int64_t snapshot_counter(struct ledger *ledger);
int64_t snapshot_erased_at(struct ledger *ledger);
