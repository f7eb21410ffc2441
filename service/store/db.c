#include "store/db.h"

#include "base/instant.h"

#include <errno.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>

#define SLOW_TIMEOUT_MS (10 * MINUTE_MS)

/* A reply that the server still owes. */
struct owed {
    const struct query *query;
    bool is_prepare;
    struct rows **out;
};

struct db {
    const struct settings *settings;
    PGconn *connection;
    bool pooled;
    bool sharded;
    bool slow;
    bool prepared[QUERY_COUNT];
    struct owed *owed;
    size_t owed_count;
    size_t owed_capacity;
    enum db_failure failure;
    char error[256];
};

struct db *db_new(const struct settings *settings)
{
    struct db *db = memory_zeroed(1, sizeof *db);
    db->settings = settings;
    return db;
}

static void disconnect(struct db *db)
{
    PQfinish(db->connection);
    db->connection = NULL;
    db->owed_count = 0;
    memset(db->prepared, 0, sizeof db->prepared);
}

void db_free(struct db *db)
{
    if (!db)
        return;
    disconnect(db);
    free(db->owed);
    free(db);
}

static void fail(struct db *db, enum db_failure failure, const char *reason)
{
    if (failure <= db->failure)
        return;
    db->failure = failure;
    snprintf(db->error, sizeof db->error, "%.*s", (int)strcspn(reason, "\n"), reason);
}

static bool lose(struct db *db, enum db_failure failure, const char *reason)
{
    fail(db, failure, reason);
    disconnect(db);
    return false;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static void tune(struct db *db)
{
    db_send(db, &sql_session_tune, PARAMS(param_integer(db->sharded), param_integer(db->pooled)),
            NULL);
}

static void connect_to_server(struct db *db)
{
    /* The URL comes last, so it can override each of these. */
    const char *names[] = {"connect_timeout",
                           "target_session_attrs",
                           "fallback_application_name",
                           "client_encoding",
                           "dbname",
                           NULL};
    const char *values[] = {"2", "read-write", "semel", "UTF8", db->settings->database_url, NULL};
    PQconninfoOption *parsed = PQconninfoParse(db->settings->database_url, NULL);
    PQconninfoFree(parsed);
    if (!parsed) {
        /* libpq's own message would quote the URL, password and all. */
        fail(db, DB_DOWN, "the database URL is malformed");
        return;
    }
    db->connection = PQconnectdbParams(names, values, 1);
    if (PQstatus(db->connection) != CONNECTION_OK || PQsetnonblocking(db->connection, 1) ||
        !PQenterPipelineMode(db->connection)) {
        lose(db, DB_DOWN, PQerrorMessage(db->connection));
        return;
    }
    PQsetNoticeProcessor(db->connection, ignore_notice, NULL);

    db->pooled = true;
    auto_rows probe = db_run(db, &sql_session_probe, NO_PARAMS);
    if (!probe) {
        lose(db, DB_DOWN, "the server did not answer its first statement");
        return;
    }
    db->pooled = rows_integer(probe, 0, 0) != PQbackendPID(db->connection);
    db->sharded = rows_integer(probe, 0, 1);
    if (!db->pooled)
        tune(db);
    db_sync(db);
}

/* An idle connection has something to read only when the server is closing it. */
static bool is_stale(const struct db *db)
{
    if (db->owed_count || PQtransactionStatus(db->connection) != PQTRANS_IDLE)
        return false;
    return poll(&(struct pollfd){PQsocket(db->connection), POLLIN, 0}, 1, 0) > 0;
}

static bool ready(struct db *db)
{
    if (db->failure)
        return false;
    if (db->connection && is_stale(db))
        disconnect(db);
    if (!db->connection)
        connect_to_server(db);
    return !db->failure;
}

static void owe(struct db *db, struct owed owed)
{
    if (db->owed_count == db->owed_capacity) {
        db->owed_capacity = db->owed_capacity * 2 + 16;
        db->owed = memory_resize(db->owed, db->owed_capacity * sizeof *db->owed);
    }
    db->owed[db->owed_count++] = owed;
}

static bool queue(struct db *db, const struct query *query, struct params params)
{
    const char *values[PARAMS_LIMIT];
    int sizes[PARAMS_LIMIT];
    int formats[PARAMS_LIMIT];
    for (size_t i = 0; i < params.count; i++) {
        struct bytes bytes = param_wire(&params.list[i]);
        values[i] = bytes.data;
        sizes[i] = (int)bytes.size;
        formats[i] = 1;
    }
    int count = (int)params.count;
    /* In transaction mode a pooler may give each transaction another server session. */
    if (db->pooled || query->index < 0)
        return PQsendQueryParams(db->connection, query->text, count, NULL, values, sizes, formats,
                                 1);
    if (!db->prepared[query->index]) {
        if (!PQsendPrepare(db->connection, query->name, query->text, count, NULL))
            return false;
        db->prepared[query->index] = true;
        owe(db, (struct owed){.query = query, .is_prepare = true});
    }
    return PQsendQueryPrepared(db->connection, query->name, count, values, sizes, formats, 1);
}

void db_send(struct db *db, const struct query *query, struct params params, struct rows **out)
{
    if (!ready(db))
        return;
    if (queue(db, query, params))
        owe(db, (struct owed){.query = query, .out = out});
    else
        lose(db, DB_LOST, PQerrorMessage(db->connection));
}

/* Waits until PQgetResult will not block. The server is never asked to cancel: a cancelled wait for
 * a synchronous standby reports success. */
static bool await_result(struct db *db)
{
    while (PQisBusy(db->connection)) {
        int unsent = PQflush(db->connection);
        if (unsent < 0)
            return lose(db, DB_LOST, PQerrorMessage(db->connection));
        if (!PQisBusy(db->connection))
            break;
        struct pollfd socket = {PQsocket(db->connection), unsent ? POLLIN | POLLOUT : POLLIN, 0};
        int64_t timeout = db->slow ? SLOW_TIMEOUT_MS : db->settings->database_timeout_ms;
        int events = poll(&socket, 1, (int)timeout);
        if (!events)
            return lose(db, DB_DOWN, "the database did not answer in time");
        if ((events < 0 && errno != EINTR) || !PQconsumeInput(db->connection))
            return lose(db, DB_LOST, PQerrorMessage(db->connection));
    }
    return true;
}

static void note_error(struct db *db, const struct query *query, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!state)
        state = "08006";
    enum db_failure failure = DB_REFUSED;
    if (!strcmp(state, "55P03") || !strcmp(state, "40P01") || !strcmp(state, "40001"))
        failure = DB_CONTENDED;
    /* 25006: this server has become a standby, and a new connection will find the primary. */
    if (!strncmp(state, "08", 2) || !strncmp(state, "57", 2) || !strcmp(state, "25006"))
        failure = DB_LOST;
    /* Messages about data (classes 22 and 23) may quote it. */
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!message || !strncmp(state, "22", 2) || !strncmp(state, "23", 2))
        message = "";
    auto_free char *reason = memory_format("%s: SQLSTATE %s %s", query->name, state, message);
    fail(db, failure, reason);
}

static bool collect(struct db *db, struct owed owed)
{
    if (!await_result(db))
        return false;
    PGresult *result = PQgetResult(db->connection);
    ExecStatusType status = PQresultStatus(result);
    bool succeeded = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
    if (!succeeded && owed.is_prepare)
        db->prepared[owed.query->index] = false;
    if (!succeeded && status != PGRES_PIPELINE_ABORTED)
        note_error(db, owed.query, result);
    if (succeeded && !owed.is_prepare && owed.query == &sql_commit &&
        strcmp(PQcmdStatus(result), "COMMIT") != 0)
        fail(db, DB_REFUSED, "the transaction was rolled back");
    if (succeeded && owed.out)
        *owed.out = (struct rows *)result;
    else
        PQclear(result);
    if (db->failure >= DB_LOST)
        return lose(db, DB_LOST, "");
    if (!await_result(db))
        return false;
    PQclear(PQgetResult(db->connection));
    return true;
}

bool db_sync(struct db *db)
{
    if (!db->owed_count)
        return !db->failure;
    if (!PQpipelineSync(db->connection))
        return lose(db, DB_LOST, PQerrorMessage(db->connection));
    for (size_t i = 0; i < db->owed_count; i++)
        if (!collect(db, db->owed[i]))
            return false;
    db->owed_count = 0;
    if (!await_result(db))
        return false;
    PGresult *result = PQgetResult(db->connection);
    bool synced = PQresultStatus(result) == PGRES_PIPELINE_SYNC;
    PQclear(result);
    return synced ? !db->failure : lose(db, DB_LOST, "the connection broke");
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

void db_begin(struct db *db, int64_t lock_wait_ms)
{
    db_send(db, &sql_begin, NO_PARAMS, NULL);
    db_send(db, &sql_guard_transaction, PARAMS(param_integer(lock_wait_ms)), NULL);
    if (db->pooled)
        tune(db);
}

void db_begin_snapshot(struct db *db)
{
    db_send(db, &sql_begin_snapshot, NO_PARAMS, NULL);
    if (db->pooled)
        tune(db);
}

bool db_commit(struct db *db)
{
    db_send(db, &sql_commit, NO_PARAMS, NULL);
    return db_sync(db);
}

void db_recover(struct db *db)
{
    /* Unlike other statements, this one cannot be prepared inside a failed transaction. */
    const struct query rollback = {-1, sql_rollback.name, sql_rollback.text};
    db_sync(db);
    db->failure = DB_OK;
    db->slow = false;
    if (db->connection && PQtransactionStatus(db->connection) != PQTRANS_IDLE) {
        db_send(db, &rollback, NO_PARAMS, NULL);
        if (!db_sync(db))
            disconnect(db);
        db->failure = DB_OK;
    }
}

void db_allow_slow(struct db *db)
{
    db->slow = true;
}

enum db_failure db_failure(const struct db *db)
{
    return db->failure;
}

const char *db_error(const struct db *db)
{
    return db->error;
}

bool db_is_sharded(struct db *db)
{
    return (db->connection || ready(db)) && db->sharded;
}

bool db_is_pooled(struct db *db)
{
    return (db->connection || ready(db)) && db->pooled;
}
