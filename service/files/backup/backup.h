/* One account as JSON Lines: a header, the medications, the other records, and a closing count. */
#pragma once

#include "base/spool.h"
#include "records/ledger/ledger.h"

#define BACKUP_FORMAT "semel-backup"

enum {
    BACKUP_VERSION = 1
};

/* The ledger must be a reading one, whose snapshot makes the backup consistent. It stops early on a
 * fault of the ledger or the spool. */
void backup_write(struct ledger *ledger, struct spool *out);

struct restore_report {
    int64_t restored;
    int64_t kept; /* Records that the account already had, and that stayed as they were. */
};

/* Loads a backup from a rewound spool. After false the caller must roll back. Unless the ledger or
 * the spool has a fault, the file is then no whole backup, and an issue names the line. */
bool restore_read(struct ledger *ledger, struct spool *in, struct restore_report *report,
                  struct issues *issues);
