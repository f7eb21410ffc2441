#include "store/clock.h"

#include "base/instant.h"
#include "base/log.h"
#include "base/metrics.h"

#include <inttypes.h>
#include <stdatomic.h>

static void announce(int64_t skew_ms)
{
    static atomic_bool was_skewed;
    bool is_skewed = skew_ms != 0;
    if (!is_skewed && !was_skewed)
        return;
    metrics_record(METRIC_CLOCK_SKEW, NULL, NULL, (double)skew_ms / SECOND_MS);
    if (atomic_exchange(&was_skewed, is_skewed) == is_skewed)
        return;
    auto_free char *detail =
        memory_format("the database's clock is %" PRId64 " s %s this replica's; until they agree, "
                      "no lease ends, nothing expires and nothing is swept",
                      imaxabs(skew_ms) / SECOND_MS, skew_ms > 0 ? "ahead of" : "behind");
    log_event(is_skewed ? "clock_skew" : "clock_agrees", is_skewed ? detail : NULL);
}

struct db_time clock_read(struct db *db)
{
    int64_t earliest = instant_now();
    auto_rows clock = db_run(db, &sql_clock_us, NO_PARAMS);
    int64_t latest = instant_now();
    if (!clock)
        return (struct db_time){0};
    struct db_time time = {rows_scalar(clock), 0, db_state(db)->swept_fence,
                           db_state(db)->recovered_us};
    int64_t theirs = time.us / 1000;
    if (theirs > latest + CLOCK_SKEW_LIMIT_MS || theirs < earliest - CLOCK_SKEW_LIMIT_MS)
        time.skew_ms = theirs - latest;
    if (db_serves(db))
        announce(time.skew_ms);
    return time;
}
