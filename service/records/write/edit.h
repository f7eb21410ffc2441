/* Changes that a person makes to a record, which they name by its id. */
#pragma once

#include "records/write/write.h"

/* Applies a checked patch to a live record. A parent that it names must have been fetched. Returns
 * NULL, or the problem; for a failed validation it adds the issues. A patch that changes nothing is
 * no change. */
const struct problem *edit_patch(struct ledger *ledger, struct record *record, json_t *patch,
                                 struct issues *issues);

/* Wipes the write's record and keeps its identities. Deleting twice is no change. `seen` is the
 * version that the caller named, or 0: see merge_dissolve. Sets the write's status and warnings. */
void edit_delete(struct ledger *ledger, struct write *write, int64_t seen);
