/* One PostgreSQL connection, used by one thread.
 *
 * Statements are queued with db_send and travel together at the next db_sync. A failure is sticky:
 * later statements do nothing and give no rows until db_recover, so a caller checks once, before it
 * acts on what it read. */
#pragma once

#include "base/settings.h"
#include "embedded.h"
#include "store/values.h"

enum db_failure {
    DB_OK,
    DB_CONTENDED, /* A lock was not granted in time, or a deadlock. Nothing was written. */
    DB_REFUSED,   /* The server rejected a statement. */
    DB_LOST,      /* The connection broke. The outcome of a commit is unknown. */
    DB_DOWN,      /* No connection could be made, or the server did not answer in time. */
};

struct db;

/* Connects at first use. The settings are borrowed. */
struct db *db_new(const struct settings *settings);
void db_free(struct db *db);

/* Queues a statement. `out`, if given, is set at the next db_sync and must live until then. */
void db_send(struct db *db, const struct query *query, struct params params, struct rows **out);
bool db_sync(struct db *db);

/* Sends one statement with whatever is queued, and waits. NULL on failure. */
struct rows *db_run(struct db *db, const struct query *query, struct params params);

/* Queues the start of a write transaction that waits `lock_wait_ms` for any lock; 0 is for ever. */
void db_begin(struct db *db, int64_t lock_wait_ms);

/* Queues the start of a read-only transaction that sees one snapshot. */
void db_begin_snapshot(struct db *db);

/* True only if the server confirmed the commit. */
bool db_commit(struct db *db);

/* Rolls back whatever is open and forgets the failure. */
void db_recover(struct db *db);

/* Lets the server be silent for longer than usual, until the next db_recover. */
void db_allow_slow(struct db *db);

enum db_failure db_failure(const struct db *db);

/* Why the last failure happened. Never holds a value from a row. */
const char *db_error(const struct db *db);

/* Whether the server runs Citus, and whether a pooler stands between. Both connect if need be. */
bool db_is_sharded(struct db *db);
bool db_is_pooled(struct db *db);
