/* Doubts about a write. Nothing is merged by guesswork: a warning only tells the caller. */
#pragma once

#include "records/write.h"

enum warning {
    WARNING_POSSIBLE_DUPLICATE,
    WARNING_ROTATING_IDENTITY,
    WARNING_IDENTITY_MAY_BE_REUSED,
    WARNING_AMBIGUOUS_LOCAL_TIME,
    WARNING_COUNT,
};

const char *warning_code(enum warning warning);

/* Flushes the ledger and sets the `warnings` of each applied write, which the caller releases. */
void warnings_find(struct ledger *ledger, struct write *writes, size_t count);

/* Adds the warning if the write lacks it, and `id`, unless that is NULL, to its ids. */
void warnings_add(struct write *write, enum warning warning, const struct uuid *id);

/* The ids of that warning, borrowed, or NULL if the write does not have it. */
json_t *warnings_ids(const struct write *write, enum warning warning);
