/* Settles the derived identity of every row before any is written. Rows that share a medication and
 * a time must be matched together, and may lie anywhere in the file. */
#pragma once

#include "files/import/derive.h"
#include "files/import/match.h"
#include "files/import/subjects.h"

/* One row that needs an identity. */
struct placing {
    const struct subject *subject;
    struct series series; /* Its medication is zero while that is still to be created. */
    uint32_t ordinal;
    bool is_known; /* The identity names a record. */

    /* Private. */
    bool seconds_vary;
    bool by_minute; /* The time that it is known by may have lost its seconds, or gained them. */
    int64_t exact_ms;
    uint32_t place;
    struct likeness likeness;
};

/* Zero-initialised is empty. */
struct plan {
    struct buffer placings;
    size_t next;
};

/* For each item that needs an identity, in the file's order. A bad row takes its ordinal too, so
 * that mending it later renumbers no other row. */
void plan_add(struct plan *plan, struct subjects *subjects, const struct item *item);

/* Looks at what the account has. Stops early, and returns false, once `goes_on` does. */
bool plan_settle(struct plan *plan, struct subjects *subjects, bool (*goes_on)(void *context),
                 void *context);

/* Then, for the same items in the same order. */
const struct placing *plan_next(struct plan *plan);

void plan_free(struct plan *plan);
