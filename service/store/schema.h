/* Where the installation is, and how its tables are changed beside live traffic. */
#pragma once

#include "store/db.h"

#define SCHEMA_SCAN_PATIENCE_MS (6 * 3600000L) /* For a statement that reads a whole table. */

/* The tables and indexes that the migrations make, with commas between. The caller frees it. */
char *schema_list_names(void);

/* Says which names of the migrations after `version` something else has taken, and what to do. NULL
 * if there are none. The caller frees it. */
char *schema_explain_obstacles(struct db *db, int64_t version);

/* Finds the schema that holds Semel's tables, or that is to hold them, and writes it into the
 * settings, which pins it on every connection. Returns NULL, or a message that the caller frees. */
char *schema_find(struct db *db, struct settings *settings);

/* Runs `change` in a transaction, and no two such at once. While it waits for a table, all who need
 * that table wait behind it. So it gives way at once, and is run again for `patience_ms`. If it
 * returns false, the connection has the failure. */
bool schema_change(struct db *db, int64_t patience_ms, void (*change)(struct db *db, void *context),
                   void *context);

/* Runs a statement that is put together here. No text from a caller may go into it. */
void schema_run(struct db *db, const char *format, ...) PRINTF(2);
