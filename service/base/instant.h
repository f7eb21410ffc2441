/* Instants as milliseconds since 1970, their RFC 3339 form, and the process's clocks. */
#pragma once

#include "base/buffer.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define DAY_MS (1440 * MINUTE_MS)

/* The years 0001 to 9999, which is what four digits can show. */
#define INSTANT_MIN INT64_C(-62135596800000)
#define INSTANT_MAX INT64_C(253402300799999)

enum instant_verdict {
    INSTANT_OK,
    INSTANT_NO_OFFSET,
    INSTANT_MALFORMED,
};

struct instant_text {
    char text[25];
};

struct civil_time {
    int year, month, day, hour, minute, second, millisecond;
};

/* Reads the calendar time as UTC. False if there is no such date or time of day. */
bool instant_from_civil(const struct civil_time *civil, int64_t *out);

/* Digits beyond the millisecond are dropped. */
enum instant_verdict instant_parse(struct bytes text, int64_t *out);
struct instant_text instant_format(int64_t instant);

int64_t instant_now(void);
int64_t monotonic_us(void);
void sleep_us(int64_t duration);

static inline int64_t monotonic_ms(void)
{
    return monotonic_us() / 1000;
}
