/* Wipes an account's entries, inside the transaction that holds its lock. A wiped entry is
 * completed, and answers `erased` until it expires, so that its work is not done again. */
#pragma once

#include "base/instant.h"
#include "vault/vault.h"

/* How long the identities of an erased account's records stay barred. */
#define ERASURE_MEMORY_MS (30 * DAY_MS)

/* The answers that are kept under the account's Idempotency-Keys. Returns how many. */
int64_t erasure_wipe_answers(struct db *db, const struct digest *account);

/* Its results, checkpoints and labels. Returns how many entries had them. */
int64_t erasure_wipe_claims(struct db *db, struct vault *vault, const char *tenant,
                            const struct digest *account);

/* Outside any transaction: removes up to 200,000 identities that are barred no longer. False if the
 * database failed. */
bool erasure_sweep(struct db *db);

/* For a kept answer that names no account, and so could not be wiped: whether the account has been
 * erased since. */
bool erasure_came_after(struct db *db, const struct digest *account, int64_t answered_at);
