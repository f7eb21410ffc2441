/* The methods that merge and unmerge: what they take, and what each state of their records means.
 */
#pragma once

#include "records/write/submission.h"

extern const struct form merging_form;

/* What merging two live records would hide, and so needs force: a sentence, or NULL. */
const char *merging_loss(const struct record *into, const struct record *other);

/* With a parent, either may move many records, so it shares no transaction. */
const struct write_stages *merging_stages(const struct kind *kind);
const struct write_stages *unmerging_stages(const struct kind *kind);
