/* The database's clock, by which leases end and entries expire, checked against this process's own.
 * When they differ there is no telling which is right, so whatever is safe under both is done. */
#pragma once

#include "store/db.h"

enum {
    CLOCK_SKEW_LIMIT_MS = 60000
};

struct db_time {
    int64_t us;
    int64_t skew_ms; /* How far the database is ahead, or 0 if that is within the limit. */

    /* From the same transaction: see `struct db_state`. */
    int64_t swept_fence;
    int64_t recovered_us;
};

/* Sends what is queued, and waits. All zeros on failure. A replica logs when the skew comes or
 * goes. */
struct db_time clock_read(struct db *db);

/* The time to write down, and to count a lease or a TTL from: the later of the two clocks. */
static inline int64_t clock_now(const struct db_time *time)
{
    return time->us / 1000 - (time->skew_ms < 0 ? time->skew_ms : 0);
}

/* What has surely passed: a lease or an entry is over only if it ended by then. */
static inline int64_t clock_passed(const struct db_time *time)
{
    return time->skew_ms ? 0 : time->us / 1000;
}
