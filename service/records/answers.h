/* The forms of the answers about records, derived from their kinds. */
#pragma once

#include "records/kind.h"

/* The rest of a field, after its name, that a token without `read` sees too. */
#define COUNT_FIELD &field_integer, .required = true, .without_read = true

struct kind_answers {
    struct form record;
    struct form changed; /* The record, as any token may get it back from a patch. */
    struct form page;
};

const struct kind_answers *answers_of(const struct kind *kind);

/* What does not depend on the kind. The addresses are constant, so a table may name one of these
 * forms. Their content is complete once answers_derive or answers_of has been called. */
extern const struct form answers_record; /* Of any kind, or a tombstone. */
extern struct form answers_tombstone;
extern const struct form answers_write;
extern const struct form answers_batch;
extern const struct form answers_feed;
extern const struct form answers_history;
extern const struct form answers_warning;
extern const struct form answers_details; /* Of an error. */

/* Groups. */
extern const struct field answers_batch_fields[];
extern const struct field answers_dry_run[];

void answers_derive(void);
