/* The pairs that look doubled in a *stretch*: some records of one kind, next to each other in its
 * list. Nothing is stored for this, so it finds what any release has written.
 *
 * Each pair has an owner, and belongs to the stretch that owns that record. A stretch reads further
 * than it owns, and ends where it cuts through no group, if it can. */
#pragma once

#include "records/duplicates/grouping.h"

enum {
    STRETCH_ROWS = 1000
};

struct stretch_result {
    struct grouping *grouping; /* The caller frees it. */
    size_t rows_read;
    bool has_next;
    struct position next; /* Where the next stretch starts. */
};

/* The ledger must have fetched its names. It forgets its records. */
struct stretch_result stretch_find(struct ledger *ledger, const struct kind *kind,
                                   const struct position *start);
