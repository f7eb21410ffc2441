/* A record's past. Its own cell says who made its present version, so a first write needs no row
 * here. Each change adds one, for the version that it replaces.
 *
 * A version is {version, action, at, by, byName, record}, in answers and in backups. */
#pragma once

#include "records/ledger/ledger.h"

enum {
    HISTORY_LIMIT = 100 /* A record's versions: its first, and its latest. */
};

/* For ledger_touch, before the record gets its new version. */
void history_note(struct ledger *ledger, const struct record *record);

/* For a restore: gives a record that has just been added one of its earlier versions. */
void history_add(struct ledger *ledger, const struct record *record, const json_t *version);

/* For ledgers_flush. The first adds the ledger's new rows to an insert. Behind that, the second
 * queues the removal of what deletions have wiped and of what is beyond the limit. */
void history_gather(struct ledger *ledger, struct columns *inserts);
void history_send_removals(struct ledger *ledger);

/* Forgets the rows that wait for a flush. */
void history_drop(struct ledger *ledger);

/* Queues the read of a record's earlier versions. See db_send for `rows`. */
void history_send_read(struct ledger *ledger, const struct record *record, struct rows **rows);

/* Those versions, newest first. One that will not open is a fault of the ledger. */
json_t *history_open(struct ledger *ledger, const struct rows *rows);

json_t *history_present_version(const struct record *record);
