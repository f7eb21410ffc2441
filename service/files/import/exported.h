/* What is special about a file that Semel exported: its rows keep the identities of their records,
 * and name those records. */
#pragma once

#include "files/import/item.h"
#include "records/write/write.h"

/* Reads the export's own columns, and sets the item's origin. */
void exported_read(const struct cells *cells, struct item *item);

/* Once the entry has been checked: gives it its own source and revision, and asks for its record.
 */
void exported_prepare(struct ledger *ledger, const struct item *item);

/* The record that the row was exported from, if this is its account. */
struct record *exported_record(struct ledger *ledger, const struct item *item);
