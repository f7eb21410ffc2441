/* The one way in which records are written: prepare, fetch, decide, write, answer.
 *
 * The submissions of many accounts share a transaction. The first round trip locks the accounts and
 * fetches, and the second writes, probes for warnings and commits. An answer that must be known
 * before the commit, because it is kept under a key, waits for its probes and makes that three. */
#pragma once

#include "records/write/submission.h"

enum {
    GROUP_LIMIT = ENVELOPE_BATCH_LIMIT / 4
};

/* Answers each submission, or says why it must be tried again. They must be in the hash order of
 * their accounts, and within an account in their own. For `lock_wait_ms`, see locks_send. A dry
 * run, a long job and a method that may discard must come alone. */
void pipeline_run(struct db *db, struct submission **submissions, size_t count,
                  int64_t lock_wait_ms);

/* For a long job: takes one piece of it through these stages inside the open transaction, and then
 * forgets its records. */
void pipeline_pass(struct submission *submission, const struct write_stages *stages);
