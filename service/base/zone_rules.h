/* A zone's offsets, from its file in the format of RFC 8536. All figures are in seconds. */
#pragma once

#include "base/buffer.h"

/* When clocks change in each year. */
struct yearly_change {
    char form; /* As in a TZ string: M, J, or 0 for a day counted from 0. */
    long month, week, day;
    int64_t time;
};

/* Zero-initialised is UTC. */
struct zone_rules {
    int64_t first_offset;
    size_t count;
    int64_t *times; /* Of its changes, rising. */
    int64_t *offsets;

    /* For the time after the last of those. */
    bool has_summer;
    int64_t winter_offset, summer_offset;
    struct yearly_change summer_start, summer_end;
};

/* False if it is no such file. */
bool zone_rules_read(struct bytes file, struct zone_rules *out);
void zone_rules_free(struct zone_rules *rules);
int64_t zone_rules_offset(const struct zone_rules *rules, int64_t time);
