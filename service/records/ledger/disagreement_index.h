/* The table that says which records an import has disagreed with. What it said is in their cells:
 * see duplicates/disagreements.h. */
#pragma once

#include "records/ledger/ledger.h"

/* All of a record's notes, borrowed, or NULL. */
json_t *disagreements_of(const struct record *record);

/* Fetches the records that have any, below that id, and returns their `disputed_row`s. */
struct rows *disagreements_walk(struct ledger *ledger, const struct uuid *before, size_t limit);

/* For a record that is being stored, and has `imported`. */
void disagreements_index(struct db *db, const struct digest *account, const struct record *record);

/* Empties the account's part of that table, and of `import`. */
void disagreements_erase(struct ledger *ledger);
