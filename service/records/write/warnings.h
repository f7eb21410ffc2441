/* Doubts about a write. Nothing is merged by guesswork: a warning only tells the caller.
 *
 * A kind asks for *probes*, which look for a record's doubles. They travel behind the inserts
 * and see only records born earlier, so writes warn as if they had been sent one after another. */
#pragma once

#include "base/instant.h"
#include "records/write/write.h"

#define ANY_TIME_MS (INSTANT_MAX - INSTANT_MIN)
#define READING_WINDOW_MS MINUTE_MS /* Sources round the time of one reading differently. */

enum warning {
    WARNING_POSSIBLE_DUPLICATE,
    WARNING_ROTATING_IDENTITY,
    WARNING_IDENTITY_MAY_BE_REUSED,
    WARNING_AMBIGUOUS_LOCAL_TIME,
    WARNING_CONFLICTING_OUTCOME,
    WARNING_SAME_NAME,
    WARNING_SAME_MEASUREMENT,
    WARNING_MERGED,
    WARNING_UNMERGED,
    WARNING_UNSEEN_CONTENT,
    WARNING_MEDICATION_DELETED,
    WARNING_UNTICKED,
    WARNING_REPLACED_ROW,
    WARNING_MEDICATION_AMBIGUOUS,
    WARNING_COUNT,
};

enum probe {
    PROBE_NEARBY,
    PROBE_SLOT,
    PROBE_CONTENT,
    PROBE_HAPPENED_IN_SLOT,
    PROBE_OMITTED_IN_SLOT,
    PROBE_READING,
    PROBE_NAMESAKE,
    PROBE_OWN_MARKS, /* Of a revised record, so that it warns of none that was dismissed with it. */
    PROBE_COUNT,
};

/* The probes of any number of writes and accounts. Zero-initialised is empty. */
struct probing {
    struct ledger *ledger; /* Of the writes that were added last. */
    struct list writes;    /* The write of each probe. */
    struct list ledgers;   /* And its ledger. */
    struct columns probes[PROBE_COUNT];
    struct rows *found[PROBE_COUNT];
};

const char *warning_code(enum warning warning);

/* Adds the warning if the write lacks it, and `id`, unless that is NULL, to its ids. */
void warnings_add(struct write *write, enum warning warning, const struct uuid *id);

/* The ids of that warning, borrowed, or NULL if the write does not have it. */
json_t *warnings_ids(const struct write *write, enum warning warning);

/* Asks the kind of each decided write for its probes. */
void probing_add(struct probing *probing, struct ledger *ledger, struct write *writes,
                 size_t count);

/* Queues the probes, which must follow the ledgers' flush. False if there are none. */
bool probing_send(struct probing *probing, struct ledgers ledgers);

/* After the next db_sync: adds what was found to the writes' warnings, and frees the probing. */
void probing_finish(struct probing *probing);

/* For kinds. Whether the write gave a live record content, and whether it also made it live. */
bool warnings_is_change(const struct write *write);
bool warnings_is_arrival(const struct write *write);

/* How long ago the record was created. */
int64_t probing_age(const struct probing *probing, const struct record *record);

/* The window of the record's parent, which its write has fetched or found by name. */
int64_t probing_window(const struct probing *probing, const struct record *record);

/* Warns `rotating_identity` if the source sent this content for another record within `reach`. */
void probe_same_content(struct probing *probing, struct write *write, int64_t reach_ms);

/* If the record happened, warns `possible_duplicate` of others with its subject that happened
 * within `reach` of it, unless that is 0, or in its slot. */
void probe_same_occurrence(struct probing *probing, struct write *write, int64_t reach_ms);

/* Warns `conflicting_outcome` if only one of two in a slot happened. One that did not is listed at
 * its slot. */
void probe_other_outcome(struct probing *probing, struct write *write);

/* Warns `same_name` of the live records that have its name. */
void probe_same_name(struct probing *probing, struct write *write);

/* Warns `same_measurement` of records of its subject within READING_WINDOW_MS that it relays. */
void probe_same_reading(struct probing *probing, struct write *write);

/* Whether two live records of one subject, close in time, are one reading from two sources. */
bool warnings_is_relayed(const struct record *left, const struct record *right);
