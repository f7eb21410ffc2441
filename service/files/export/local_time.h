/* The clock by which an export shows a record's times. */
#pragma once

#include "base/json.h"
#include "base/zone.h"

/* The offset, in whole minutes, of a record as callers see it: its utcOffset, or that of its
 * timeZone at the instant, or for a record with neither that of `fallback`, which may be NULL.
 * False, with 0, if its local time is not known. */
bool local_time_offset(const json_t *shown, int64_t instant, const struct zone *fallback,
                       int64_t *offset_ms);

/* RFC 3339, with milliseconds only if it has any. UTC if the offset would leave the years 1 to
 * 9999. */
void local_time_write(struct buffer *out, int64_t instant, int64_t offset_ms);

/* As spreadsheets read a time: 2026-03-01 08:05:00. */
void local_time_write_wall(struct buffer *out, int64_t instant, int64_t offset_ms);
