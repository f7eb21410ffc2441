/* Settles the derived identity of every row before any is written. Rows that share a medication and
 * a time must be matched together, and may lie anywhere in the file. */
#pragma once

#include "files/import/derive.h"
#include "files/import/match.h"
#include "files/import/subjects.h"

/* Of a row whose identity is new, to a record that has vanished. See vanished.h. */
enum relation {
    RELATION_NONE,
    RELATION_SAME,
    RELATION_REPLACES, /* Perhaps. Both are kept, for a person to settle. */
};

/* Zero-initialised is empty. */
struct span {
    bool has_any;
    int64_t first;
    int64_t last;
};

void span_add(struct span *span, int64_t ms);

/* One row that needs an identity. */
struct placing {
    struct subject *subject;
    struct series series; /* Its medication is zero while that is still to be created. */
    uint32_t ordinal;
    bool is_known; /* The identity names a record. */

    int64_t ms; /* The time that it is known by, as the file writes it. */
    int32_t half_day_ms;
    bool has_slot;
    struct likeness likeness;
    enum relation relation;
    struct uuid stored;

    /* Private. */
    bool seconds_vary;
    bool by_minute; /* The time that it is known by may have lost its seconds, or gained them. */
    int64_t exact_ms;
    uint32_t place;
};

/* Zero-initialised is empty. */
struct plan {
    bool has_wall_times; /* Its first row has no offset. */

    /* Private. */
    struct buffer placings;
    size_t next;
    struct span spans[KIND_COUNT];
    struct buffer known; /* The ids of the records that have their row, sorted. */
};

/* For each item that needs an identity, in the file's order. A bad row takes its ordinal too, so
 * that mending it later renumbers no other row. */
void plan_add(struct plan *plan, struct subjects *subjects, const struct item *item);

/* For a dose that the app says was deleted: the file covers its medication and its time. */
void plan_cover(struct plan *plan, struct subjects *subjects, const struct item *item);

/* Looks at what the account has. Stops early, and returns false, once `goes_on` does. It may
 * be done again once subjects have changed. */
bool plan_settle(struct plan *plan, struct subjects *subjects, bool (*goes_on)(void *context),
                 void *context);

size_t plan_count(const struct plan *plan);
struct placing *plan_at(const struct plan *plan, size_t place);

/* The times that the file covers. */
struct span plan_span(const struct plan *plan, const struct kind *kind);

/* Whether that record, or one that was merged into it, has its row. */
bool plan_knows(const struct plan *plan, const struct uuid *id);

/* Of stored content, as that of a row would be. */
struct likeness plan_stored_likeness(const json_t *content, bool seconds_vary);

/* Then, for the same items in the same order. */
const struct placing *plan_next(struct plan *plan);

void plan_free(struct plan *plan);
