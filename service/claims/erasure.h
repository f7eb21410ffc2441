/* Wipes an account's entries, inside the transaction that holds its lock. A wiped entry is
 * completed, and answers `erased` until it expires, so that its work is not done again. */
#pragma once

#include "vault/vault.h"

/* The answers that are kept under the account's Idempotency-Keys. */
void erasure_wipe_answers(struct db *db, struct vault *vault, const struct digest *account);

/* Its results, checkpoints and labels. */
void erasure_wipe_claims(struct db *db, struct vault *vault, const char *tenant,
                         const struct digest *account);

/* For a kept answer that names no account, and so could not be wiped: whether the account has been
 * erased since. */
bool erasure_came_after(struct db *db, const struct digest *account, int64_t answered_at);
