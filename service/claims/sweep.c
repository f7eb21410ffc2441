#include "claims/sweep.h"

#include "base/instant.h"
#include "base/metrics.h"
#include "claims/claim.h"
#include "claims/erasure.h"
#include "store/pool.h"

#include <sys/param.h>

enum {
    SWEEP_ROWS = 500,
    LOCK_WAIT_MS = 50,
    REST_PER_WORK = 2, /* A sweep keeps the database busy for a third of the time at most. */
    CONTENDED_PAUSE_US = 20000,
    VACUUM_DEAD_ROWS = 20000,
    VACUUM_BYTES_LIMIT = 512 << 20,
};

/* The rows that expired first. */
struct page {
    const struct rows *rows;
    int64_t earliest_expiry;
    int64_t latest_expiry;
    int64_t newest_fence;
};

static struct page page_of(const struct rows *due)
{
    struct page page = {due, .earliest_expiry = INT64_MAX};
    for (size_t i = 0; i < rows_count(due); i++) {
        page.newest_fence = MAX(page.newest_fence, rows_integer(due, i, EXPIRED_ROW_FENCE));
        page.earliest_expiry =
            MIN(page.earliest_expiry, rows_integer(due, i, EXPIRED_ROW_KEPT_UNTIL));
        page.latest_expiry = MAX(page.latest_expiry, rows_integer(due, i, EXPIRED_ROW_KEPT_UNTIL));
    }
    return page;
}

/* Waits until the page's fences are old enough to be forgotten, and returns the newest that is.
 * That is stored first, so that later fences stay above it whatever the clock does. */
static int64_t await_fences(struct db *db, const struct page *page, struct db_time time)
{
    if (page->newest_fence > time.us - FENCE_GRACE_US) {
        sleep_us(MIN(page->newest_fence + FENCE_GRACE_US - time.us, FENCE_GRACE_US) + 1000);
        time = clock_read(db);
    }
    int64_t old_enough = time.us - FENCE_GRACE_US;
    if (page->newest_fence <= time.swept_fence || time.skew_ms)
        return MIN(old_enough, time.swept_fence);
    db_begin(db, LOCK_WAIT_MS);
    db_send(db, &sql_rollback_raise_swept_fence, PARAMS(param_integer(old_enough)), NULL);
    db_commit_upkeep(db);
    return old_enough;
}

/* With the clock. A fence from the future, of a clock that has gone back since, keeps its row. */
static struct rows *find_due(struct db *db, int64_t from, int64_t cutoff, struct db_time *time)
{
    *time = clock_read(db);
    return db_run(db, &sql_envelope_expired,
                  PARAMS(param_integer(from), param_integer(cutoff), param_integer(SWEEP_ROWS),
                         param_integer(time->us + FENCE_GRACE_US)));
}

/* Each row's expiry is checked again, since its key may have been claimed since it was listed.
 * Returns how many rows went, and counts those that were entries. */
static size_t delete_page(struct db *db, const struct page *page, int64_t fence, int64_t *purged)
{
    struct rows *deleted[SWEEP_ROWS] = {0};
    db_begin(db, LOCK_WAIT_MS);
    if (db_is_sharded(db)) {
        for (size_t i = 0; i < rows_count(page->rows); i++)
            db_send(db, &sql_envelope_sweep,
                    PARAMS(param_bytes(rows_bytes(page->rows, i, EXPIRED_ROW_KEY)),
                           param_integer(page->latest_expiry), param_integer(fence)),
                    &deleted[i]);
    } else {
        db_send(db, &sql_envelope_sweep_many,
                PARAMS(param_integer(page->earliest_expiry), param_integer(page->latest_expiry),
                       param_integer(fence), param_integer(SWEEP_ROWS)),
                &deleted[0]);
    }
    bool committed = db_commit_upkeep(db);
    size_t gone = 0;
    for (size_t i = 0; i < SWEEP_ROWS; i++) {
        for (size_t row = 0; committed && row < rows_count(deleted[i]); row++, gone++)
            *purged += rows_integer(deleted[i], row, SWEPT_ROW_STATE) != ENTRY_VACANT;
        rows_free(deleted[i]);
    }
    return gone;
}

/* Autovacuum comes once a minute, and with a short TTL the table would by then be mostly dead rows.
 * A larger table is left to it, as is one whose vacuum fails. */
static void vacuum_if_small(struct db *db)
{
    auto_rows needed =
        db_run(db, &sql_envelope_needs_vacuum,
               PARAMS(param_integer(VACUUM_DEAD_ROWS), param_integer(VACUUM_BYTES_LIMIT)));
    auto_free char *text = memory_format("VACUUM (SKIP_LOCKED, TRUNCATE false) %s.envelope",
                                         pool_settings(db_pool(db))->schema);
    if (rows_scalar(needed))
        db_run_alone(db, &(struct query){-1, "envelope_vacuum", text});
    db_log_failure(db);
    db_recover(db);
}

static bool is_interrupted(const struct sweep *sweep)
{
    return sweep->interrupted && sweep->interrupted(sweep->context);
}

bool sweep_run(struct db *db, struct sweep *sweep)
{
    int64_t deadline = monotonic_ms() + sweep->budget_ms - FENCE_GRACE_US / 1000;
    struct db_time time = clock_read(db);
    int64_t cutoff = clock_passed(&time) - sweep->older_than_ms;
    int64_t from = 0; /* Skips the index entries of rows that are gone but not yet vacuumed. */
    int64_t purged = 0;
    sweep->more = true;
    while (sweep->more && monotonic_ms() < deadline && db_failure(db) <= DB_CONTENDED &&
           !is_interrupted(sweep)) {
        db_recover(db);
        auto_rows due = find_due(db, from, cutoff, &time);
        sweep->is_paused = due && (time.skew_ms || !db_state(db)->is_original);
        if (!rows_count(due) || sweep->is_paused) {
            sweep->more = from != 0 && !sweep->is_paused;
            from = 0;
            continue;
        }
        const struct page page = page_of(due);
        int64_t fence = await_fences(db, &page, time);
        int64_t started = monotonic_us();
        size_t gone = delete_page(db, &page, fence, &purged);
        from = page.latest_expiry;
        int64_t worked = monotonic_us() - started;
        /* Others may be waiting for the connection. */
        if (!db_failure(db))
            db_recover(db);
        sleep_us(gone ? MIN(worked * REST_PER_WORK, FENCE_GRACE_US) : CONTENDED_PAUSE_US);
    }
    if (!db_failure(db))
        erasure_sweep(db);
    if (!db_failure(db) && purged && !is_interrupted(sweep))
        vacuum_if_small(db);
    metrics_record(METRIC_SWEPT, NULL, NULL, (double)purged);
    sweep->purged += purged;
    return db_failure(db) <= DB_CONTENDED;
}

int64_t sweep_backlog(struct db *db)
{
    const struct db_time time = clock_read(db);
    /* Token lookups share these workers, and must not wait for a locked table. */
    db_send(db, &sql_guard_transaction, PARAMS(param_integer(LOCK_WAIT_MS)), NULL);
    auto_rows count = db_run(db, &sql_envelope_backlog, PARAMS(param_integer(clock_passed(&time))));
    return rows_scalar(count);
}
