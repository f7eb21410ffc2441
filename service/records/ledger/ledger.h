/* One account's records and identities, for the length of one transaction.
 *
 * Name what will be needed, fetch it, change it in memory, and flush. Only fetching and flushing
 * touch the database, and each does so for any number of ledgers in the same few statements. The
 * ledger owns every record and binding that it returns, until ledger_forget.
 *
 * Faults are sticky. After one, lookups find nothing and nothing is written, so check ledger_fault
 * before trusting any answer. */
#pragma once

#include "base/problem.h"
#include "call/identity.h"
#include "records/ledger/names.h"
#include "records/ledger/outline.h"

/* An identity and the record that it names. */
struct binding {
    struct digest hash; /* First, so that a binding can be looked up by a pointer to a hash. */
    json_t *identity;
    struct record *record; /* NULL if it names none. Meaningful after the next fetch. */
    bool was_erased;       /* Lately, with the account. See erased_find. */
};

struct call;

struct ledger {
    struct db *db;
    struct vault *vault;
    struct name_cache *name_cache; /* May be NULL. */
    const struct call *payer;      /* May be NULL. A fetch that it has no room for is a fault. */
    struct outline *outline;       /* May be NULL. The ledger keeps it up to date, and frees it. */
    struct digest account;
    int64_t now;

    /* Who makes the changes from here on. Borrowed, and may be NULL. */
    const char *author_id;
    const char *author_name;

    /* From the account's row: its change counter, and the counter's value after the last erasure.
     */
    int64_t counter;
    int64_t stored_counter;
    int64_t listed_counter; /* As the list of accounts last heard of it. */
    int64_t erased;
    int64_t erased_at; /* The time of that erasure, or 0. */

    struct rows *account_row; /* Instead of those, in a snapshot. */

    /* A history that a rollback has lost may have used any change or version up to this one, so new
     * ones lie above it. 0 if there has been no recovery. It comes with the account's row. */
    int64_t floor;

    bool discarded; /* Nothing of it is to be committed, or fetched any more. */
    bool committed; /* Set before ledger_close, which may then keep the names that it changed. */

    bool is_shared;     /* Its transaction serves several calls, which long work would hold up. */
    bool must_go_alone; /* It has left such work undone, so the calls are tried one by one. */

    /* Private. */
    bool unsealable;
    bool lacks_room;
    void *records;
    void *bindings;
    struct buffer wanted_hashes;
    struct buffer wanted_ids;
    struct list new_bindings;
    struct list dirty;
    struct list past; /* See history.h. */
    struct name_index *names;
    bool names_are_current;
    bool wants_nameless;
    bool names_were_changed;
    struct list renamed; /* Records whose change the index has yet to be told. */
};

/* Raises the account's counter, and returns it. */
int64_t ledger_next_change(struct ledger *ledger);

/* The version that the record gets with its next change. Mostly that is one more. */
int64_t ledger_next_version(const struct ledger *ledger, const struct record *record);

/* The ledgers of one transaction. On Citus there is only one. */
struct ledgers {
    struct ledger *items;
    size_t count;
};

/* A fetch that is on its way. */
struct fetch {
    struct rows *by_hash;
    struct rows *by_id;
    struct rows *named;
};

void ledger_init(struct ledger *ledger, struct db *db, struct vault *vault,
                 const struct digest *account);

/* Frees the memory. Committing is the caller's business. */
void ledger_close(struct ledger *ledger);

const struct problem *ledger_fault(const struct ledger *ledger);

struct binding *ledger_want(struct ledger *ledger, const struct identity *identity);

/* Each wants that sort of identity among the object's members. NULL if it has none. */
struct binding *ledger_want_external(struct ledger *ledger, const struct kind *kind,
                                     const json_t *object);
struct binding *ledger_want_key(struct ledger *ledger, const struct kind *kind,
                                const json_t *object);

void ledger_want_id(struct ledger *ledger, struct bytes id);

/* For a lookup of that name, or of any if it is absent. Must come before the ledger's first change.
 */
void ledger_want_names(struct ledger *ledger, const struct kind *kind, struct bytes name);

/* Queues the reads. After the next db_sync, the second takes in what they found. */
void ledgers_send_fetch(struct ledgers ledgers, struct fetch *fetch);
void ledgers_finish_fetch(struct ledgers ledgers, struct fetch *fetch);

/* Whether a fetch would read anything. */
bool ledger_wants_any(const struct ledger *ledger);

/* Both. */
void ledgers_fetch(struct ledgers ledgers);
void ledger_fetch(struct ledger *ledger);

/* A record that was fetched or added, deleted or not. NULL if the kind has none with that id. A
 * NULL kind stands for any. */
struct record *ledger_record(struct ledger *ledger, const struct kind *kind, struct bytes id);

/* Fetches one record and returns it. */
struct record *ledger_fetch_record(struct ledger *ledger, const struct kind *kind, struct bytes id);

/* Likewise, but without a round trip if it is at hand. While a write is decided, this is for what
 * is rare and could not be foreseen. */
struct record *ledger_need(struct ledger *ledger, const struct kind *kind, const struct uuid *id);

/* The names that were wanted, with the changes made since. */
const struct name_index *ledger_names(struct ledger *ledger);

/* The record in a row that starts with the columns `record_row`. */
struct record *ledger_read_row(struct ledger *ledger, const struct rows *rows, size_t row);

/* Takes over a new record and gives it its place in the change feed. */
void ledger_add(struct ledger *ledger, struct record *record);

/* Makes the identity name the record for good, unless it names one already. */
void ledger_bind(struct ledger *ledger, struct binding *binding, struct record *record);

/* Frees the identity, if it names that record, for another. Only for an import that is taken back.
 */
void ledger_unbind(struct ledger *ledger, const struct identity *identity,
                   const struct record *record);

/* For an outline: the hashes of up to so many identities. */
struct rows *ledger_list_identities(struct ledger *ledger, int64_t limit);

/* For an erasure: removes the next so many identities. Gives their `erased_row`s, the last first.
 */
struct rows *ledger_remove_identities(struct ledger *ledger, const struct digest *from,
                                      int64_t limit);

/* Once a new record says what it is to say: notes who made this version. */
void ledger_sign(struct ledger *ledger, struct record *record, enum action action);

/* The record has changed: it gets a new version and a new place in the feed, and its history keeps
 * the version before. */
void ledger_touch(struct ledger *ledger, struct record *record);

/* Likewise, for a change that is no edit, such as a merge: see record_was_seen. */
void ledger_touch_lightly(struct ledger *ledger, struct record *record, enum action action);

/* After either, for a record that is live again: from here on it counts as created now. */
void ledger_note_return(struct record *record);

/* The record must be stored again, though callers see no change. */
void ledger_keep(struct ledger *ledger, struct record *record);

/* Queues the writes. They are sent with the next statement that is waited for. */
void ledgers_flush(struct ledgers ledgers);

/* Flushes, and drops the records in memory, so that a long job stays small. */
void ledger_forget(struct ledger *ledger);

/* Drops one record from memory. It must have been flushed, and nothing may point at it. */
void ledger_drop(struct ledger *ledger, struct record *record);

/* Queues a statement that looks each row of `wanted` up in its account, unless there is none, and
 * frees them. */
void ledgers_send_lookup(struct ledgers ledgers, const struct query *query, struct columns *wanted,
                         struct rows **found);
