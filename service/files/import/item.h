/* One dose or one measurement of a file, read but for its time zone and its identity. */
#pragma once

#include "files/import/file.h"
#include "records/kind.h"

struct item {
    const struct layout *layout;
    int64_t line;
    enum sort sort;
    const struct kind *kind;
    json_t *entry; /* Without its times. A dose names its medication by medicationName. */
    struct issues issues;
    bool has_name; /* One that can be used. */
    bool has_time[TIME_ROLES];
    struct cell_time times[TIME_ROLES];
    bool has_known_by;
    struct cell_time known_by; /* See ROLE_KNOWN_BY. */
    json_t *zone;              /* The row's own, as it is written. May be NULL. */
    bool lacks_notes;          /* An older layout of an app that has them now. */
    json_t *medication_dose;   /* For the medication, should it have to be created. May be NULL. */

    /* In a file that Semel exported, else NULL: {recordId, medicationId, source, revision}, each
     * optional. */
    json_t *origin;

    const struct table *table; /* NULL in a JSON file. */
};

void item_read(const struct file *file, const struct cells *cells, struct item *out);
void item_free(struct item *item);

static inline bool item_is_record(const struct item *item)
{
    return item->sort == SORT_DOSE || item->sort == SORT_MEASUREMENT;
}

/* The member that says what it is of: medicationName or type. */
const char *item_name_field(const struct item *item);

/* The member for one of its times. */
const char *item_time_field(const struct item *item, size_t time);

/* Adds to each of its issues, as `column`, the header of the cell that the issue is about. */
void item_name_columns(struct item *item);

/* The time that it is known by: the scheduled one, else the other. NULL if it has none. */
const struct cell_time *item_key_time(const struct item *item);

/* Whether the file gives it no identity, but what one is derived from. */
bool item_needs_identity(const struct item *item);
