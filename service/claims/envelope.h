/* The `envelope` table. A call reads its row, is decided in C, and writes only if the row is still
 * the one it read. So a replay only reads, and no lock is held while Semel thinks. */
#pragma once

#include "claims/grants.h"

enum {
    ENVELOPE_BATCH_LIMIT = 256 /* In one read or write. */
};

enum novelty {
    KEYS_UNTRIED, /* Only holders asked, whose own claims say nothing of the keys to come. */
    KEYS_NEW,
    KEYS_USED,
};

/* What a read saw besides its rows. */
struct reading {
    enum novelty keys;
    struct db_time time; /* At some moment between these two of our own. */
    int64_t started_us;
    int64_t finished_us;
};

/* Reads the rows and decides each call. `on_decision` may be NULL. It gets each before the next
 * one's result is opened, so it can free one for which there is no room. */
struct reading envelope_read(struct db *db, struct vault *vault, struct claim_call **claims,
                             size_t count, void (*on_decision)(struct claim_call *claim));

/* Saves the read: decides a holder's put by its grant, and while keys keep turning out new, any
 * other call as if it had no row. The clock is the last reading's, carried forward. That is safe
 * because a write applies only to the row that it was decided by. False if the last reading is too
 * old, or if the call would be answered without a write; it must then be read. */
bool envelope_assume(const struct reading *last, struct grants *grants, struct vault *vault,
                     struct claim_call *claim);

/* Sends the writes of decided calls inside the caller's transaction, and commits it.
 * A call whose row changed meanwhile becomes VERDICT_UNDECIDED, and must be read again. If the
 * database fails, all become VERDICT_UNAVAILABLE. Reorders the array. */
void envelope_write(struct db *db, struct vault *vault, struct claim_call **claims, size_t count);

/* Instead, for writes that commit with other work: only queues them. If a row has changed
 * meanwhile, the whole transaction fails, and the second function then says so. */
void envelope_replace(struct db *db, struct vault *vault, struct claim_call **claims, size_t count);
bool envelope_was_taken(const struct db *db);
