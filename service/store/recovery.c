#include "store/recovery.h"

#include "base/instant.h"
#include "base/log.h"
#include "base/metrics.h"
#include "store/clock.h"
#include "store/privileges.h"
#include "store/rollback.h"
#include "store/schema.h"

enum {
    LOCK_WAIT_MS = 10000
};

static const char *name_of_finding(const struct db_state *state)
{
    if (state->is_original)
        return "nothing";
    return state->has_lost ? "lost_writes" : "restored_copy";
}

static int64_t find_last_write(struct db *db, bool is_copy)
{
    auto_rows moment = db_run(db, &sql_recovery_last_moment, PARAMS(param_integer(is_copy)));
    db_allow_slow(db, SCHEMA_SCAN_PATIENCE_MS);
    auto_rows last =
        db_run(db, &sql_recovery_last_write, PARAMS(param_integer(rows_scalar(moment))));
    return rows_scalar(last);
}

char *recovery_run(struct db *db, bool only_if_found, struct recovery *out)
{
    db_begin(db, LOCK_WAIT_MS);
    auto_rows earlier = db_run(db, &sql_recovery_lock, NO_PARAMS);
    db_read_state(db); /* Another may have recovered while this one waited for the row. */
    const struct db_state state = *db_state(db);
    *out = (struct recovery){
        name_of_finding(&state),
        .earlier_missing_since = rows_integer(earlier, 0, RECOVERY_ROW_MISSING_SINCE),
        .earlier_at = rows_integer(earlier, 0, RECOVERY_ROW_RECOVERED_US) / 1000};
    if (only_if_found && state.is_original && !db_failure(db))
        return NULL;
    auto_rows is_whole = db_run(db, &sql_recovery_restore_is_whole, NO_PARAMS);
    if (is_whole && (!rows_scalar(is_whole) || rows_count(earlier) != 1))
        return memory_format("the restore has not finished, or has left out a part of the dump");

    bool is_copy = !state.is_original && !state.has_lost;
    out->missing_since = find_last_write(db, is_copy);
    if (is_copy)
        privileges_revoke_defaults(db, true);
    const struct db_time time = clock_read(db);
    out->recovered_at = clock_now(&time);
    db_send(db, &sql_recovery_note,
            PARAMS(param_integer(out->recovered_at * 1000), param_integer(out->missing_since),
                   param_integer(RECOVERY_GAP_US)),
            NULL);
    return db_commit_upkeep(db) ? NULL : memory_format("the database failed: %s", db_error(db));
}

void recovery_run_unattended(struct db *db)
{
    if (!rollback_is_found(db_pool(db)) || db_failure(db))
        return;
    struct recovery recovery;
    auto_free char *error = recovery_run(db, true, &recovery);
    db_log_failure(db);
    db_recover(db);
    if (!error && recovery.recovered_at) {
        auto_free char *detail = memory_format(
            "%s: writes after %s may be missing; revoke and erase again what was since then",
            recovery.found, instant_format(recovery.missing_since).text);
        log_event("recovered_unattended", detail);
        metrics_record(METRIC_UNATTENDED_RECOVERIES, NULL, NULL, 1);
    }
    db_read_state(db);
}
