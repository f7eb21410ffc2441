/* One call's writes on their way through the pipeline, and what its method does at each stage. */
#pragma once

#include "claims/transaction.h"
#include "records/write/warnings.h"

struct submission;

/* Each is optional. All may run again from the start, if the transaction has to be repeated. */
struct write_stages {
    /* No database: checks the entries, adds the writes, and tells the ledger what to fetch. */
    void (*prepare)(struct submission *submission);
    /* No database: changes the ledger. Later calls change it too before any is answered, so
     * whatever shows a record must be made here. Without it, each write is applied. */
    void (*decide)(struct submission *submission);
    /* Like `decide`, for changes that the warnings of its own writes must not see. */
    void (*amend)(struct submission *submission);
    /* The warnings are in, and the writes are counted. */
    void (*answer)(struct submission *submission);
    bool may_discard; /* `answer` may discard the ledger, so it shares no transaction. */

    /* Instead of them all, for a long job: has the ledger to itself, and may use pipeline_pass. */
    void (*run)(struct submission *submission);
};

/* For the answer, the metrics and the log. */
struct write_tally {
    int64_t writes[WRITE_STATUS_COUNT];
    int64_t warnings[WARNING_COUNT];
    int64_t batch_entries;
    bool may_succeed_later; /* Part of the answer is a retryable failure, so it is not kept. */
};

enum submission_state {
    SUBMISSION_OPEN,
    SUBMISSION_ANSWERED, /* The call's outcome is final. */
    SUBMISSION_BLOCKED,  /* Nothing was written, because of a lock that is held elsewhere. */
    SUBMISSION_SUSPECT,  /* Nothing was written, and this call or another of its transaction is to
                          * blame.
                          */
};

struct submission {
    struct transaction transaction; /* First. A queued submission uses only its `kept`. */
    struct call *call;
    struct ledger *ledger;
    struct write *writes;
    size_t write_count;
    json_t *scratch; /* The stages' own, released after each try. */
    void *context;   /* A long job's. */
    struct write_tally tally;
    enum submission_state state;
    bool was_blocked; /* In the try before. */

    /* The queue's. */
    struct submission *next;
    int64_t queued_at;
    bool goes_alone;
    bool looks_up_key;
    enum verdict clash; /* With an earlier call of the same key. */
};

struct submission *submission_new(struct call *call);

/* Reports the tally, frees the submission, and finishes the call. */
void submission_finish(struct submission *submission);

/* Makes room for the writes. They never move, since probes point at them. */
void submission_reserve(struct submission *submission, size_t count);

/* Adds a write with the call's policy. The entry is borrowed. */
struct write *submission_add(struct submission *submission, const struct kind *kind, json_t *entry);

/* Tallies a write that is not among the submission's. */
void submission_count_write(struct submission *submission, const struct write *write);

/* For the pipeline: tallies the writes, frees them, and forgets a whole try. */
void submission_count(struct submission *submission);
void submission_drop_writes(struct submission *submission);
void submission_reset(struct submission *submission);
