/* The `envelope` table. A call reads its row, is decided in C, and writes only if the row is still
 * the one it read. So a replay only reads, and no lock is held while Semel thinks. */
#pragma once

#include "idempotency/claim.h"
#include "vault/vault.h"

enum {
    ATTEMPTS_LIMIT = 64 /* In one read or write. */
};

/* One call on one key. The caller fills in the first two members. */
struct attempt {
    struct digest key;
    struct claim_request request;

    struct decision decision;
    int64_t now;          /* The database's clock at the read. */
    struct buffer opened; /* The stored payload, if the decision needs it. */
    bool has_row;
    int64_t stamp;
    int64_t read_at_us;
};

void attempt_free(struct attempt *attempt);

/* The entry's result or checkpoint after the decision. Borrowed, and absent if there is none. */
struct bytes attempt_payload(const struct attempt *attempt);

/* Reads the rows and decides each attempt. */
void envelope_read(struct db *db, struct vault *vault, struct attempt **attempts, size_t count);

/* Sends the writes of decided attempts inside the caller's transaction, and with `commit` ends it.
 * An attempt whose row changed meanwhile becomes VERDICT_UNDECIDED, and must be read again. If the
 * database fails, all become VERDICT_UNAVAILABLE. Reorders the array. */
void envelope_write(struct db *db, struct vault *vault, struct attempt **attempts, size_t count,
                    bool commit);

/* Reads and writes in transactions of its own until the attempt has a verdict. */
void envelope_settle(struct db *db, struct vault *vault, struct attempt *attempt);
