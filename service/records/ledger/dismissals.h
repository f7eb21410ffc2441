/* What a person has called distinct. A dismissal gives each of its records the same *mark*, a UUID,
 * and the column `dismissals` holds a record's marks one after another. Marks name no record, so
 * they hold wherever a backup is restored. */
#pragma once

#include "records/ledger/ledger.h"

enum {
    DISMISSALS_LIMIT = 1000 /* Of one record. */
};

/* Queues the change, which is none if the record has that mark. Its row must have been flushed. */
void dismissals_add(struct ledger *ledger, const struct uuid *id, const struct uuid *mark);

/* The `marked_row` of each of those records that exists, with its place among them. */
struct rows *dismissals_find(struct ledger *ledger, const struct uuid *ids, size_t count);

/* Whether two columns have a mark in common. */
bool dismissals_overlap(struct bytes left, struct bytes right);

/* Adds a column's marks, if it has any, to the record's line of a backup. */
void dismissals_back_up(json_t *line, struct bytes marks);

/* Gives the record the marks in that member of a line, which may be NULL. It may flush the ledger.
 * False if one is no mark. */
bool dismissals_restore(struct ledger *ledger, const struct record *record, const json_t *marks);
