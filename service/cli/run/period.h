/* The periods of `--every`: which one a run belongs to, what it is called, and when it ends. */
#pragma once

#include "base/instant.h"

/* One of the two is 0. */
struct cadence {
    int64_t days;       /* Calendar days of a zone. */
    int64_t elapsed_ms; /* Counted from 1970 in UTC, so no zone and no summer time moves them. */
};

enum {
    PERIOD_NAME_SIZE = 32,
    CADENCE_LIMIT_DAYS = 100,
};

struct period {
    char name[PERIOD_NAME_SIZE]; /* Its start and length: 2030-01-31/1d, 2030-01-31T09:15:00Z/15m */
    int64_t ends_at;
};

/* Reads a count and one of the units s, m, h and d. */
bool cadence_read(const char *text, struct cadence *out);
int64_t cadence_margin_ms(struct cadence cadence);

/* As long as any two periods together. */
int64_t cadence_shortest_ttl_ms(struct cadence cadence);

/* True for UTC, and for an Area/City that this host has rules for. */
bool zone_is_known(const char *zone);

/* The zone must be known. */
struct period period_of_run(struct cadence cadence, const char *zone, int64_t started_at);
