/* One thread's way to PostgreSQL. It borrows a connection from its pool at the first statement, and
 * gives it back at db_recover.
 *
 * Statements are queued with db_send and travel together at the next db_sync. A failure is sticky:
 * later statements do nothing and give no rows until db_recover, so a caller checks once, before it
 * acts on what it read. */
#pragma once

#include "base/settings.h"
#include "embedded.h"
#include "store/values.h"

enum {
    /* How long a backend may wait for Semel inside a transaction, before it is ended. */
    DB_STALL_LIMIT_MS = 15000
};

enum db_failure {
    DB_OK,
    DB_CONTENDED, /* A lock was not granted in time, or a deadlock. Nothing was written. */
    DB_REFUSED,   /* A statement was rejected. Nothing was written. */
    DB_LOST,      /* The connection broke. The outcome of a commit is unknown. */
    DB_DOWN,      /* No connection could be had, or the server did not answer in time. */
};

/* What each transaction reads first. All zeros while a restore has not yet brought the row. */
struct db_state {
    int64_t installed_us;
    int64_t recovered_us; /* Of the last recovery, or 0. What is numbered since lies above it. */
    int64_t swept_fence;  /* No row that was swept had a higher one. */
    int64_t server;       /* It differs for each start of each server. */
    bool is_original;     /* Neither a copy, nor known to have lost writes. */
    bool has_lost;
    bool is_standby;
};

struct db;
struct pool;

/* Up to `size` backends, of which the watcher needs two. The settings are borrowed. */
struct pool *pool_new(const struct settings *settings, size_t size);
void pool_free(struct pool *pool);

/* Whether the server has lately refused a connection while others worked. */
bool pool_is_scarce(struct pool *pool);

/* The first has a pool of its own. A watcher keeps its connection until db_release. */
struct db *db_new(const struct settings *settings);
struct db *db_new_worker(struct pool *pool);
struct db *db_new_watcher(struct pool *pool);
void db_free(struct db *db);

/* Whether each transaction, and each statement outside one, fails unless the tables are of this
 * program's schema version. That is so from the start for workers and watchers, and for the others
 * once `migrate` has succeeded. Returns what it was before. */
bool db_check_version(struct db *db, bool checks);

/* A worker's transactions fail with DB_LOST after a rollback: see rollback.h. This lets them go on
 * until the next db_recover. */
void db_accept_rollback(struct db *db);

/* As of the last db_sync. The second reads it afresh. */
const struct db_state *db_state(const struct db *db);
void db_read_state(struct db *db);

/* Whether it is a replica's, and not a command's. */
bool db_serves(const struct db *db);

/* Whether it holds a connection that the server has not closed. It sends nothing. */
bool db_is_connected(const struct db *db);

/* Whether no transaction has yet looked for a rollback on its connection. */
bool db_is_unchecked(struct db *db);

/* Queues a statement. `out`, if given, is set at the next db_sync and must live until then. */
void db_send(struct db *db, const struct query *query, struct params params, struct rows **out);
bool db_sync(struct db *db);

/* Sends what is queued, so that the server works meanwhile. Only now and then does it wait for the
 * answers, so a failure may show only later. */
void db_push(struct db *db);

/* Sends one statement with whatever is queued, and waits. NULL on failure. */
struct rows *db_run(struct db *db, const struct query *query, struct params params);

/* Runs a statement that no transaction may hold. Behind a pooler it has none of Semel's settings,
 * so it must name its schema. */
bool db_run_alone(struct db *db, const struct query *query);

/* Queues the start of a write transaction that waits `lock_wait_ms` for any lock. It is refused
 * while a synchronous standby is away, since its commit would only strand one more backend. */
void db_begin(struct db *db, int64_t lock_wait_ms);

/* Queues the start of a read-only transaction that sees one snapshot. */
void db_begin_snapshot(struct db *db);

/* True only if the server confirmed the commit. */
bool db_commit(struct db *db);

/* The same for what no caller is told of, whose loss is thus no reason to stop. */
bool db_commit_upkeep(struct db *db);

/* Rolls back whatever is open and forgets the failure. */
void db_recover(struct db *db);
void db_release(struct db *db);

/* Lets each statement take that long, waits for locks included, until the next db_recover. */
void db_allow_slow(struct db *db, int64_t patience_ms);

/* Applies the settings again, for when the installation's schema has been found. */
void db_retune(struct db *db);

enum db_failure db_failure(const struct db *db);
int64_t db_failed_at_us(const struct db *db); /* On the monotonic clock. */
bool db_failed_with(const struct db *db, const char *sqlstate);

/* Why the last failure happened. Never holds a value from a row. */
const char *db_error(const struct db *db);

/* Logs a failure other than a lock, once a second at most. */
void db_log_failure(struct db *db);

/* Whether the server runs Citus, and whether a pooler stands between. Both connect if need be. */
bool db_is_sharded(struct db *db);
bool db_is_pooled(struct db *db);

struct pool *db_pool(const struct db *db);
