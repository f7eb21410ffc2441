/* Notices that the database has gone back in time. Then every transaction of a worker fails, on all
 * replicas, until recovery.h has run. There are three kinds of evidence:
 *
 * - The row of `semel_state` is a copy, or is older than the one that this replica knew.
 * - The server lacks one of the last commits that it confirmed to this replica. That is asked on
 * each new connection, and whenever another server answers behind a pooler.
 * - A caller shows something that only a later state can have given it. */
#pragma once

#include "store/db.h"

/* Whether the last transaction found it so. It asks no one, so any thread may call. */
bool rollback_is_found(struct pool *pool);

/* When the database was last recovered, or 0, likewise. A cache is good while this stays. */
int64_t rollback_last_recovery(struct pool *pool);

/* For the third kind, inside the transaction that saw it. */
void rollback_report(struct db *db);

/* The watcher's part: reads the state, and stores what this replica has found for the others. */
void rollback_look(struct db *db);

/* The rest is for this folder. */

/* What a process remembers of its database. */
struct rollback_memory;

struct rollback_memory *rollback_memory_new(void);

/* The memory, from before a transaction began. What that reads can be no older. */
struct db_state rollback_known(struct pool *pool);

enum rollback_finding {
    ROLLBACK_NONE,
    ROLLBACK_FOUND,
    ROLLBACK_UNSURE, /* A standby answered, or a recovery has overtaken the transaction. */
};

/* Takes in what a transaction has read. It may run a statement. */
enum rollback_finding rollback_check(struct db *db, const struct db_state *known,
                                     bool is_new_connection);

/* `position` is the answer to rollback_commit_position. */
void rollback_note_commit(struct db *db, const struct rows *position);
