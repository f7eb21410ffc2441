/* Accepts the database as it is after a rollback, which lets all replicas go on. */
#pragma once

#include "store/db.h"

enum {
    RECOVERY_GAP_US = 1000000 /* Each `recovered_us` lies at least this far above the one before. */
};

struct recovery {
    const char *found;     /* Static: restored_copy, lost_writes or nothing. */
    int64_t missing_since; /* Writes from before this time are there. */
    int64_t recovered_at;

    /* The same two of the last recovery that this database knows, or 0. */
    int64_t earlier_missing_since;
    int64_t earlier_at;
};

/* A person may know of a rollback that left no evidence. With `only_if_found`, nothing happens
 * then, and `recovered_at` is 0. Returns NULL, or a message that the caller frees. */
char *recovery_run(struct db *db, bool only_if_found, struct recovery *out);

/* For `--on-rollback continue`: recovers if a rollback has been found, and logs what it did. */
void recovery_run_unattended(struct db *db);
