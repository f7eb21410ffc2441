#include "store/watch.h"

#include "base/instant.h"
#include "store/pool.h"

#include <sys/param.h>

enum {
    /* Writes must stop before the first commit times out, and a look may come this much later. */
    STANDBY_LEAD_MS = 500
};

static bool is_listed(const struct rows *rows, struct backend backend)
{
    for (size_t row = 0; row < rows_count(rows); row++)
        if (rows_integer(rows, row, BACKEND_ROW_PID) == backend.pid &&
            rows_integer(rows, row, BACKEND_ROW_STARTED_US) == backend.started_us)
            return true;
    return false;
}

static void end_stalled(struct db *db, const struct rows *seen)
{
    for (size_t row = 0; row < rows_count(seen); row++) {
        if (!rows_integer(seen, row, BACKEND_ROW_IS_STALLED))
            continue;
        db_send(db, &sql_session_as_login, NO_PARAMS, NULL);
        db_send(db, &sql_session_end,
                PARAMS(param_integer(rows_integer(seen, row, BACKEND_ROW_PID)),
                       param_integer(rows_integer(seen, row, BACKEND_ROW_CHANGED_US))),
                NULL);
    }
    db_sync(db);
}

/* True if it saw no backend at work but its own. */
static bool watch(struct db *db)
{
    struct pool *pool = db_pool(db);
    int64_t timeout_ms = pool_settings(pool)->database_timeout_ms;
    pool_trim(pool);
    auto_free struct backend *abandoned = NULL;
    size_t count = pool_abandoned(pool, &abandoned);
    auto_columns named = {0};
    columns_add(&named, PARAMS(param_integer(0), param_integer(0))); /* No array may be empty. */
    for (size_t i = 0; i < count; i++)
        columns_add(&named, PARAMS(param_integer(abandoned[i].pid),
                                   param_integer(abandoned[i].started_us)));
    db_send(db, &sql_session_as_login, NO_PARAMS, NULL);
    auto_rows seen = db_run(
        db, &sql_session_watch,
        columns_params(&named,
                       PARAMS(param_integer(DB_STALL_LIMIT_MS),
                              param_integer(MAX(timeout_ms - STANDBY_LEAD_MS, timeout_ms / 2)))));
    /* A role that may not look must not lose its connections one by one. */
    if (!seen && db_failure(db) != DB_REFUSED)
        return false;
    bool away = false;
    for (size_t row = 0; row < rows_count(seen); row++)
        away |= rows_integer(seen, row, BACKEND_ROW_AWAITS_STANDBY) != 0;
    pool_note_standby_away(pool, away);
    /* Behind a pooler there is no telling which are ours, so all count while any is stranded. */
    for (size_t i = 0; i < count; i++)
        if (abandoned[i].pid ? !is_listed(seen, abandoned[i]) : !away)
            pool_note_gone(pool, abandoned[i]);
    end_stalled(db, seen);
    return rows_count(seen) <= 1;
}

/* A stalled migration holds the view that the check reads, and must be ended like any other. */
int64_t watch_backends(struct db *db)
{
    int64_t started = monotonic_ms();
    bool checked = db_check_version(db, false);
    bool is_calm = watch(db);
    db_check_version(db, checked);
    return started + (is_calm ? DB_STALL_LIMIT_MS : 0);
}

bool watch_may_rest(struct db *db, int64_t since)
{
    pool_trim(db_pool(db));
    return db_is_connected(db) && pool_has_rested(db_pool(db), since, 1);
}
