/* One account's records and identities, for the length of one transaction.
 *
 * A writing ledger holds the account's row lock. That one lock gives exactly-once writes and a
 * change feed in commit order. Records are read into memory, changed there, and written together by
 * ledger_flush. The ledger owns every record and binding that it returns, until ledger_forget.
 *
 * Faults are sticky. After one, lookups find nothing and nothing is written, so check ledger_fault
 * before trusting any answer. */
#pragma once

#include "base/problem.h"
#include "identity/identity.h"
#include "records/record.h"

/* An identity and the record that it names. */
struct binding {
    struct digest hash; /* First, so that a binding can be looked up by a pointer to a hash. */
    json_t *identity;
    struct record *record; /* NULL if it names none. Meaningful after the next ledger_fetch. */
};

struct record_list {
    struct record **items;
    size_t count;
};

struct ledger {
    struct db *db;
    struct vault *vault;
    struct digest account;
    int64_t now;
    bool discarded; /* Set it to have the transaction rolled back. */

    /* Private. */
    struct rows *account_row;
    bool has_counter;
    int64_t counter;
    int64_t stored_counter;
    int64_t erased;
    bool unsealable;
    void *records;
    void *bindings;
    struct columns wanted_hashes;
    struct columns wanted_ids;
    struct columns new_bindings;
    struct record_list dirty;
    struct record_list medications;
    bool has_medications;
};

/* Queues the start of the transaction. A reading ledger sees one snapshot. */
void ledger_open(struct ledger *ledger, struct db *db, struct vault *vault,
                 const struct digest *account, bool writes);

/* Frees the memory. Committing is the caller's business. */
void ledger_close(struct ledger *ledger);

const struct problem *ledger_fault(const struct ledger *ledger);

/* The account's change counter, and its value after the last erasure. */
int64_t ledger_counter(struct ledger *ledger);
int64_t ledger_erased_at(struct ledger *ledger);

/* Name what will be needed, then fetch it all in one round trip. */
struct binding *ledger_want(struct ledger *ledger, const struct identity *identity);
void ledger_want_id(struct ledger *ledger, struct bytes id);
void ledger_fetch(struct ledger *ledger);

/* A record that was fetched or added, deleted or not. NULL if the kind has none with that id. A
 * NULL kind stands for any. */
struct record *ledger_record(struct ledger *ledger, const struct kind *kind, struct bytes id);

/* Fetches one record and returns it. */
struct record *ledger_fetch_record(struct ledger *ledger, const struct kind *kind, struct bytes id);

/* Every medication of the account, deleted ones too. */
const struct record_list *ledger_medications(struct ledger *ledger);

/* Queues a statement on the account and the arrays, unless they are empty, and frees them. */
void ledger_send_columns(struct ledger *ledger, const struct query *query, struct columns *columns,
                         struct rows **found);

/* The record in a row that starts with id, kind, born, change, echo and cell. */
struct record *ledger_read_row(struct ledger *ledger, const struct rows *rows, size_t row);

/* Takes over a new record and gives it its place in the change feed. */
void ledger_add(struct ledger *ledger, struct record *record);

/* Makes the identity name the record for good, unless it names one already. */
void ledger_bind(struct ledger *ledger, struct binding *binding, struct record *record);

/* The record has changed: it gets a new version and a new place in the feed. */
void ledger_touch(struct ledger *ledger, struct record *record);

/* The record must be stored again, though callers see no change. */
void ledger_keep(struct ledger *ledger, struct record *record);

/* Queues the writes. They are sent with the next statement that is waited for. */
void ledger_flush(struct ledger *ledger);

/* Flushes, and drops what is in memory, so that a long job stays small. */
void ledger_forget(struct ledger *ledger);

/* Removes all records and identities, and voids the feed's cursors. */
void ledger_erase(struct ledger *ledger);

/* The values of a live record's `subject` and `echo` columns. `subject` takes the record's content
 * or a list's filter, and adds nothing if that has no medication or type. */
void ledger_subject(const struct ledger *ledger, const json_t *content, struct buffer *out);
struct digest ledger_echo(const struct ledger *ledger, const struct record *record);
