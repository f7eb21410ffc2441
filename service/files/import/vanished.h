/* The stored records of a file's app, in and near the time that it covers, for which it has no row.
 * Identities cannot tell a row that was renamed or moved in the app from a new one. What has
 * vanished where it appears can. */
#pragma once

#include "files/import/plan.h"

struct vanished_record {
    struct uuid id;
    const struct kind *kind;
    struct uuid medication;        /* Zero for a measurement. */
    const struct subject *subject; /* NULL if the file does not name it. */
    int64_t ms;                    /* The time that it is known by, as the file would write it. */
    int64_t born;
    bool has_slot;
    bool is_explained; /* A row has turned out to be it, or to have taken its place. */
    struct likeness likeness;
};

/* Zero-initialised but for its first five members. */
struct vanished {
    struct subjects *subjects;
    struct plan *plan;
    const struct file *file;
    json_t *zone;
    const struct uuid *import;

    struct vanished_record *records; /* In order of time. */
    size_t count;
};

/* After plan_settle. It may be done again. */
void vanished_find(struct vanished *vanished);

/* The place of the first whose time is not before that. */
size_t vanished_from(const struct vanished *vanished, int64_t ms);

/* Whether the file's rows reach from before it to after it. */
bool vanished_is_covered(const struct vanished *vanished, const struct vanished_record *record);

/* Sets the `stored` record of each new row that is one of them, or may have replaced one. */
void vanished_explain(struct vanished *vanished);

/* After the rows have landed: puts the rest into the review queue. */
void vanished_report(const struct vanished *vanished);

void vanished_free(struct vanished *vanished);
