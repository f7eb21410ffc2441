/* The `envelope` table. A call reads its row, is decided in C, and writes only if the row is still
 * the one it read. So a replay only reads, and no lock is held while Semel thinks. */
#pragma once

#include "claims/claim.h"
#include "claims/label.h"

enum {
    ATTEMPTS_LIMIT = 256 /* In one read or write. */
};

/* One call on one key. The caller fills in the members up to `given`. */
struct attempt {
    struct digest key;
    struct claim_request request;
    bool has_account;
    struct uuid account;
    const char *tenant; /* NULL for an entry that gets no label. */
    struct label given; /* What the call itself says: its names, and its holder or resolver. */

    struct decision decision;

    bool has_row;
    bool row_names_account;
    struct claim_entry stored;
    struct buffer opened; /* The stored payload and label, where the decision needs them. */
    struct buffer label_text;
    struct label label;
    int64_t read_at_us;
};

/* Fills in the key, account and tenant of a claim whose `given` has its method and key. */
void attempt_identify(struct attempt *attempt, const struct vault *vault, const char *tenant,
                      const struct digest *account);
void attempt_free(struct attempt *attempt);

/* The entry's result or checkpoint after the decision. Borrowed, and absent if there is none. */
struct bytes attempt_payload(const struct attempt *attempt);

/* Likewise its label. */
struct label attempt_label(const struct attempt *attempt);

enum novelty {
    KEYS_UNTRIED, /* Only holders asked, whose own claims say nothing of the keys to come. */
    KEYS_NEW,
    KEYS_USED,
};

/* What a read saw besides its rows. */
struct reading {
    enum novelty keys;
    int64_t clock_us; /* The database's clock, at some moment between these two of our own. */
    int64_t started_us;
    int64_t finished_us;
};

/* Reads the rows and decides each attempt. `on_decision` may be NULL. It gets each before the next
 * one's result is opened, so it can free one for which there is no room. */
struct reading envelope_read(struct db *db, struct vault *vault, struct attempt **attempts,
                             size_t count, void (*on_decision)(struct attempt *attempt));

/* Saves a round trip while keys keep turning out new: decides the attempt as if it had no row, by
 * the clock of the last reading, carried forward. That is safe because the insert then applies only
 * if there is no row. False if the last reading is too old or met a used key, or if the attempt
 * would be answered without a write; it must then be read. */
bool envelope_assume_new(const struct reading *last, struct attempt *attempt);

/* Sends the writes of decided attempts inside the caller's transaction, and commits it.
 * An attempt whose row changed meanwhile becomes VERDICT_UNDECIDED, and must be read again. If the
 * database fails, all become VERDICT_UNAVAILABLE. Reorders the array. */
void envelope_write(struct db *db, struct vault *vault, struct attempt **attempts, size_t count);

/* Instead, for writes that commit with other work: only queues them. If a row has changed
 * meanwhile, the whole transaction fails, and the second function then says so. */
void envelope_replace(struct db *db, struct vault *vault, struct attempt **attempts, size_t count);
bool envelope_was_taken(const struct db *db);
