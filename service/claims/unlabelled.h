/* Entries of storage format 1 name no account, so an erasure cannot find them. A call on one's key
 * does name it, and so the entry is wiped then, as of the erasure. */
#pragma once

#include "claims/claim_call.h"
#include "vault/vault.h"

/* Inside the erasure's transaction. */
void unlabelled_note_erasure(struct db *db, const struct digest *account);

/* After a read, outside any transaction. A call whose entry is wiped is undecided again. */
void unlabelled_wipe_if_erased(struct db *db, struct claim_call *claim);
