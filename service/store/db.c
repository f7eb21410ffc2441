#include "store/db.h"

#include "base/instant.h"
#include "base/log.h"
#include "store/pool.h"
#include "store/rollback.h"

enum {
    UNANSWERED_LIMIT = 128
};

struct db {
    struct pool *pool;
    bool owns_pool;
    bool is_watcher;
    bool checks_version;
    struct session *session; /* NULL while it has borrowed none. */
    bool checked;            /* The session is known to have been alive since the last recovery. */
    int64_t slow_ms;         /* 0 for the usual timeout. */
    int64_t logged_at;
    struct fault fault;

    bool is_writing; /* Its transaction came from db_begin. */
    bool accepts_rollback;
    struct db_state known; /* From before `state_row` was asked for. */
    struct rows *state_row;
    struct db_state state;
};

struct db *db_new_worker(struct pool *pool)
{
    struct db *db = memory_new(sizeof *db);
    *db = (struct db){pool, .checks_version = true};
    return db;
}

struct db *db_new_watcher(struct pool *pool)
{
    struct db *db = db_new_worker(pool);
    db->is_watcher = true;
    return db;
}

struct db *db_new(const struct settings *settings)
{
    struct db *db = db_new_worker(pool_new(settings, SIZE_MAX));
    db->owns_pool = true;
    db->checks_version = false;
    return db;
}

void db_release(struct db *db)
{
    if (!db->session)
        return;
    db->session->broken |= !session_is_idle(db->session);
    pool_give(db->pool, db->session);
    db->session = NULL;
}

void db_free(struct db *db)
{
    if (!db)
        return;
    db_release(db);
    rows_free(db->state_row);
    if (db->owns_pool)
        pool_free(db->pool);
    free(db);
}

static bool ready(struct db *db)
{
    if (db->fault.failure)
        return false;
    /* Everyone waits for the watcher, so it does not wait out a whole timeout on a silent link. */
    if (db->session && !db->checked && !session_answers(db->session))
        db_release(db);
    if (!db->session)
        db->session = pool_take(db->pool, db->is_watcher, &db->fault);
    db->checked = true;
    return db->session != NULL;
}

bool db_check_version(struct db *db, bool checks)
{
    bool checked = db->checks_version;
    db->checks_version = checks;
    return checked;
}

void db_accept_rollback(struct db *db)
{
    db->accepts_rollback = true;
}

const struct db_state *db_state(const struct db *db)
{
    return &db->state;
}

bool db_serves(const struct db *db)
{
    return !db->owns_pool;
}

bool db_is_connected(const struct db *db)
{
    return db->session && !session_was_dropped(db->session);
}

bool db_is_unchecked(struct db *db)
{
    return ready(db) && !db->session->is_checked;
}

static void ask_for_state(struct db *db)
{
    db->known = rollback_known(db->pool);
    session_send(db->session, &sql_schema_version_check, NO_PARAMS, &db->state_row, &db->fault);
}

static void take_state(struct db *db)
{
    auto_rows row = db->state_row;
    db->state_row = NULL;
    if (!row)
        return;
    db->state = (struct db_state){
        .installed_us = rows_integer(row, 0, STATE_ROW_INSTALLED_US),
        .recovered_us = rows_integer(row, 0, STATE_ROW_RECOVERED_US),
        .swept_fence = rows_integer(row, 0, STATE_ROW_SWEPT_FENCE),
        .server = rows_integer(row, 0, STATE_ROW_SERVER),
        .is_original = rows_integer(row, 0, STATE_ROW_IS_ORIGINAL),
        .has_lost = rows_integer(row, 0, STATE_ROW_HAS_LOST),
        .is_standby = rows_integer(row, 0, STATE_ROW_IS_STANDBY),
    };
    if (db->fault.failure || !db->session)
        return;
    enum rollback_finding finding = rollback_check(db, &db->known, !db->session->is_checked);
    db->session->is_checked |= finding != ROLLBACK_UNSURE;
    if (!db_serves(db) || db->accepts_rollback)
        return;
    if (finding == ROLLBACK_UNSURE)
        fault_note(&db->fault, DB_LOST, "a standby answered, or the database has just changed");
    if (finding == ROLLBACK_FOUND && !db->is_watcher)
        fault_note(&db->fault, DB_LOST, "the database was rolled back; run `semel recover`");
}

static void start_transaction(struct db *db)
{
    if (db->session->pooled)
        session_tune(db->session, &db->fault);
    if (db->checks_version)
        ask_for_state(db);
}

void db_send(struct db *db, const struct query *query, struct params params, struct rows **out)
{
    if (!ready(db))
        return;
    /* Up to a sync, statements share a transaction, and so one of the pooler's server sessions. */
    if (session_is_idle(db->session))
        start_transaction(db);
    session_send(db->session, query, params, out, &db->fault);
}

static int64_t patience_of(const struct db *db)
{
    return db->slow_ms ? db->slow_ms : pool_settings(db->pool)->database_timeout_ms;
}

bool db_sync(struct db *db)
{
    if (db->session)
        session_sync(db->session, patience_of(db), &db->fault);
    take_state(db);
    return !db->fault.failure;
}

void db_push(struct db *db)
{
    if (db->fault.failure || !db->session)
        return;
    if (db->session->owed_count >= UNANSWERED_LIMIT)
        db_sync(db);
    else
        session_push(db->session, patience_of(db), &db->fault);
}

void db_read_state(struct db *db)
{
    if (!db_sync(db) || !ready(db))
        return;
    if (db->session->pooled)
        session_tune(db->session, &db->fault);
    ask_for_state(db);
    db_sync(db);
}

struct rows *db_run(struct db *db, const struct query *query, struct params params)
{
    struct rows *rows = NULL;
    db_send(db, query, params, &rows);
    if (db_sync(db))
        return rows;
    rows_free(rows);
    return NULL;
}

bool db_run_alone(struct db *db, const struct query *query)
{
    if (db_sync(db) && ready(db))
        session_send(db->session, query, NO_PARAMS, NULL, &db->fault);
    return db_sync(db);
}

/* The isolation level must be set before any other statement. */
static void begin(struct db *db, const struct query *query)
{
    if (!ready(db))
        return;
    db->is_writing = query == &sql_begin;
    db->session->has_written = false;
    session_send(db->session, query, NO_PARAMS, NULL, &db->fault);
    start_transaction(db);
}

void db_begin(struct db *db, int64_t lock_wait_ms)
{
    if (pool_standby_is_away(db->pool))
        fault_note(&db->fault, DB_REFUSED, "commits are waiting for a synchronous standby");
    begin(db, &sql_begin);
    db_send(db, &sql_guard_transaction, PARAMS(param_integer(lock_wait_ms)), NULL);
}

void db_begin_snapshot(struct db *db)
{
    begin(db, &sql_begin_snapshot);
}

bool db_commit_upkeep(struct db *db)
{
    db_send(db, &sql_commit, NO_PARAMS, NULL);
    return db_sync(db);
}

bool db_commit(struct db *db)
{
    auto_rows position = NULL;
    if (db->is_writing && db_serves(db) && ready(db) && db->session->shows_log)
        db_send(db, &sql_rollback_commit_position, NO_PARAMS, &position);
    if (!db_commit_upkeep(db))
        return false;
    /* The server does not wait for the disk when it commits a transaction that changed nothing. */
    if (position && db->session->has_written)
        rollback_note_commit(db, position);
    return true;
}

void db_retune(struct db *db)
{
    if (ready(db))
        session_tune(db->session, &db->fault);
    db_sync(db);
}

void db_recover(struct db *db)
{
    /* Unlike other statements, this one cannot be prepared inside a failed transaction. */
    const struct query rollback = {-1, sql_rollback.name, sql_rollback.text};
    db_sync(db);
    bool was_slow = db->slow_ms;
    db->slow_ms = 0;
    db->fault.failure = DB_OK;
    if (db->session && !db->session->broken) {
        if (!session_is_idle(db->session))
            session_send(db->session, &rollback, NO_PARAMS, NULL, &db->fault);
        if (was_slow)
            session_tune(db->session, &db->fault);
        db->session->broken |= !db_sync(db);
    }
    db->fault.failure = DB_OK;
    db->checked = db->accepts_rollback = false;
    if (db->session && (db->session->broken || !db->is_watcher))
        db_release(db);
}

void db_allow_slow(struct db *db, int64_t patience_ms)
{
    db_send(db, &sql_session_allow_slow,
            PARAMS(param_integer(patience_ms), param_integer(db_is_pooled(db))), NULL);
    /* The server gives up first, and says why. */
    db->slow_ms = patience_ms + pool_settings(db->pool)->database_timeout_ms;
}

enum db_failure db_failure(const struct db *db)
{
    return db->fault.failure;
}

int64_t db_failed_at_us(const struct db *db)
{
    return db->fault.noted_us;
}

bool db_failed_with(const struct db *db, const char *sqlstate)
{
    return db->fault.failure && !strcmp(db->fault.state, sqlstate);
}

const char *db_error(const struct db *db)
{
    return db->fault.reason;
}

void db_log_failure(struct db *db)
{
    if (db_failure(db) <= DB_CONTENDED || monotonic_ms() - db->logged_at <= SECOND_MS)
        return;
    db->logged_at = monotonic_ms();
    log_event("database_error", db_error(db));
}

bool db_is_sharded(struct db *db)
{
    return ready(db) && db->session->sharded;
}

bool db_is_pooled(struct db *db)
{
    return ready(db) && db->session->pooled;
}

struct pool *db_pool(const struct db *db)
{
    return db->pool;
}
