/* Erasing an account's records, and the identities that stay barred for a while after it. */
#pragma once

#include "records/ledger/ledger.h"

/* Removes all records, identities and history, and voids the feed's cursors. Counts the live
 * records of each kind, by its place. */
void erased_remove_records(struct ledger *ledger, int64_t counts[KIND_COUNT]);

/* After a fetch under the accounts' locks: sets `was_erased` in the bindings that name no record.
 * It costs a round trip only for an account that was erased lately. */
void erased_find(struct ledgers ledgers);
