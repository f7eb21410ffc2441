/* A file's local times, read in the zone that its import names. */
#pragma once

#include "files/import/item.h"
#include "store/db.h"

/* The zone's name as it is properly spelled, as a JSON string. NULL if `given` is, and, with an
 * issue, if it is no UTC or Area/City name. */
json_t *zone_find(struct db *db, const char *given, struct issues *issues);

/* Puts the items' times into their entries, with utcOffset and timeZone where those are known.
 * `zone` may be NULL if no time needs it. Sets ambiguous[i] if the zone repeats or omits a time of
 * items[i]. */
void zone_set_times(struct db *db, json_t *zone, struct item *items, size_t count, bool *ambiguous);
