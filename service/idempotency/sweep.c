#include "idempotency/sweep.h"

#include "base/instant.h"
#include "base/metrics.h"
#include "idempotency/claim.h"

#include <sys/param.h>

enum {
    SWEEP_ROWS = 200,
    LOCK_WAIT_MS = 50,
    REST_PER_WORK = 2, /* A sweep keeps the database busy for a third of the time at most. */
    CONTENDED_PAUSE_US = 20000,
};

static int64_t database_clock_us(struct db *db)
{
    auto_rows clock = db_run(db, &sql_clock_us, NO_PARAMS);
    return rows_integer(clock, 0, 0);
}

/* Waits until the rows' fences are old enough to be forgotten, and returns the newest that is. */
static int64_t await_fences(struct db *db, const struct rows *due, int64_t now_us)
{
    int64_t newest = 0;
    for (size_t i = 0; i < rows_count(due); i++)
        newest = MAX(newest, rows_integer(due, i, 1));
    if (newest > now_us - FENCE_GRACE_US) {
        sleep_us(MIN(newest + FENCE_GRACE_US - now_us, FENCE_GRACE_US) + 1000);
        now_us = database_clock_us(db);
    }
    return now_us - FENCE_GRACE_US;
}

/* Each row's expiry is checked again, since its key may have been claimed since it was listed.
 * Returns how many rows went, and counts those that were entries. */
static size_t delete_rows(struct db *db, const struct rows *due, int64_t cutoff, int64_t fence,
                          int64_t *purged)
{
    struct rows *deleted[SWEEP_ROWS] = {0};
    auto_columns keys = {0};
    db_begin(db, LOCK_WAIT_MS);
    for (size_t i = 0; i < rows_count(due); i++) {
        struct param key = param_bytes(rows_bytes(due, i, 0));
        if (db_is_sharded(db))
            db_send(db, &sql_envelope_sweep,
                    PARAMS(key, param_integer(cutoff), param_integer(fence)), &deleted[i]);
        else
            columns_add(&keys, PARAMS(key));
    }
    if (keys.rows)
        db_send(db, &sql_envelope_sweep_many,
                PARAMS(columns_params(&keys, NO_PARAMS).list[0], param_integer(cutoff),
                       param_integer(fence)),
                &deleted[0]);
    bool committed = db_commit(db);
    size_t gone = 0;
    for (size_t i = 0; i < SWEEP_ROWS; i++) {
        for (size_t row = 0; committed && row < rows_count(deleted[i]); row++, gone++)
            *purged += rows_integer(deleted[i], row, 0) != ENTRY_VACANT;
        rows_free(deleted[i]);
    }
    return gone;
}

static int64_t latest_expiry(const struct rows *due)
{
    int64_t latest = 0;
    for (size_t i = 0; i < rows_count(due); i++)
        latest = MAX(latest, rows_integer(due, i, 2));
    return latest;
}

bool sweep_run(struct db *db, struct sweep *sweep)
{
    int64_t deadline = monotonic_ms() + sweep->budget_ms - FENCE_GRACE_US / 1000;
    int64_t cutoff = database_clock_us(db) / 1000 - sweep->older_than_ms;
    int64_t from = 0; /* Skips the index entries of rows that are gone but not yet vacuumed. */
    int64_t purged = 0;
    sweep->more = true;
    while (sweep->more && monotonic_ms() < deadline && db_failure(db) <= DB_CONTENDED &&
           !(sweep->interrupted && sweep->interrupted(sweep->context))) {
        db_recover(db);
        auto_rows due = NULL;
        db_send(db, &sql_envelope_expired,
                PARAMS(param_integer(from), param_integer(cutoff), param_integer(SWEEP_ROWS)),
                &due);
        int64_t now_us = database_clock_us(db);
        if (!rows_count(due)) {
            sweep->more = from != 0;
            from = 0;
            continue;
        }
        int64_t fence = await_fences(db, due, now_us);
        int64_t started = monotonic_us();
        size_t gone = delete_rows(db, due, cutoff, fence, &purged);
        from = latest_expiry(due);
        sleep_us(gone ? MIN((monotonic_us() - started) * REST_PER_WORK, FENCE_GRACE_US)
                      : CONTENDED_PAUSE_US);
    }
    metrics_record(METRIC_SWEPT, NULL, NULL, (double)purged);
    sweep->purged += purged;
    return db_failure(db) <= DB_CONTENDED;
}

int64_t sweep_backlog(struct db *db)
{
    auto_rows count =
        db_run(db, &sql_envelope_backlog, PARAMS(param_integer(database_clock_us(db) / 1000)));
    return rows_integer(count, 0, 0);
}
