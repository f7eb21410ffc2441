#include "store/db.h"

#include "base/instant.h"
#include "base/log.h"
#include "store/pool.h"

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

static void start_transaction(struct db *db)
{
    if (db->session->pooled)
        session_tune(db->session, &db->fault);
    if (db->checks_version)
        session_send(db->session, &sql_schema_version_check, NO_PARAMS, NULL, &db->fault);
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

bool db_sync(struct db *db)
{
    if (db->session)
        session_sync(db->session,
                     db->slow_ms ? db->slow_ms : pool_settings(db->pool)->database_timeout_ms,
                     &db->fault);
    return !db->fault.failure;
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

bool db_commit(struct db *db)
{
    db_send(db, &sql_commit, NO_PARAMS, NULL);
    return db_sync(db);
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
    db->checked = false;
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
