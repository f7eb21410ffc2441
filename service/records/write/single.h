/* Methods that write one record. Each step also serves a /set, which takes several of them. */
#pragma once

#include "records/write/submission.h"

extern const struct write_stages create_stages;
extern const struct write_stages patch_stages;
extern const struct write_stages delete_stages;

/* Says what a decided write means for a caller who sent it alone. The outcome shares the write's
 * list of warnings, so it gains those that are found later. */
void single_answer(struct write *write, struct outcome *outcome);

/* Tells the ledger what an edit of that record will need. The patch may be NULL. */
void single_prepare_edit(struct submission *submission, const char *id, const json_t *patch);

/* The patch must have been checked. */
void single_patch(struct submission *submission, struct record *record, json_t *patch,
                  struct outcome *outcome);

/* `is_current` says that the caller has shown, other than by If-Match, that it saw this version. */
void single_delete(struct submission *submission, struct record *record, bool is_current,
                   struct outcome *outcome);

/* Fails the outcome unless the call's If-Match and If-None-Match allow a change. */
bool single_require_version(const struct call *call, const struct record *record,
                            struct outcome *outcome);

/* Fails the outcome unless the record exists and is live. */
bool single_require_live(const struct record *record, struct outcome *outcome);

/* Succeeds with the record as the data. */
void single_show(const struct record *record, struct outcome *outcome);
