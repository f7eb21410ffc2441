/* The clock by which an export shows a record's times. */
#pragma once

#include "base/json.h"
#include "store/db.h"

/* Zero-initialised but for `db`, it shows UTC wherever a record has no clock of its own. */
struct clocks {
    struct db *db;
    const char *fallback_zone; /* Borrowed. NULL for UTC. */
    json_t *known_zones;
};

/* Whether the database can tell the time there: UTC, or an Area/City name. */
bool clocks_know(struct clocks *clocks, const char *zone);
void clocks_free(struct clocks *clocks);

struct clock_query {
    const json_t *shown; /* A record as callers see it. */
    int64_t instant;
    int64_t offset_ms; /* The answer, in whole minutes. */
};

/* Takes each record's utcOffset, or else that of its timeZone or the fallback at the instant. */
void clocks_find(struct clocks *clocks, struct clock_query *queries, size_t count);

/* RFC 3339, with milliseconds only if it has any. UTC if the offset would leave the years 1 to
 * 9999. */
void local_time_write(struct buffer *out, int64_t instant, int64_t offset_ms);

/* As spreadsheets read a time: 2026-03-01 08:05:00. */
void local_time_write_wall(struct buffer *out, int64_t instant, int64_t offset_ms);
