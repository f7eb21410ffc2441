/* Many writes in one transaction, each with a result of its own. An import is such a batch too. */
#pragma once

#include "records/write/submission.h"

/* Of a method without a kind, the entries are deletions. */
extern const struct write_stages batch_stages;

/* The per-entry check. An entry that may not be written gets its status and its refusal. `issues`
 * may hold some already. */
void batch_check_entry(struct call *call, const struct form *form, struct write *write,
                       struct issues *issues);

/* The results so far, as text, since an import may have a million. Zero-initialised is empty. */
struct batch_report {
    struct buffer entries;
    int64_t count;
};

/* Takes the reference to `members`, which may be NULL. */
void batch_report_add(const struct call *call, struct batch_report *report,
                      const struct write *write, json_t *members);

/* Frees the report and returns the answer's data. */
json_t *batch_report_finish(struct submission *submission, struct batch_report *report);
