#include "cli/run/period.h"

#include "base/zone.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define HOUR_MS (60 * MINUTE_MS)
#define MARGIN_MS (30 * SECOND_MS)
#define LONGEST_SHIFT_MS (3 * HOUR_MS)

enum {
    FIRST_MONDAY = -3, /* In days from 1970, so that periods of 7d are weeks. */
};

static const struct unit {
    char letter;
    int64_t ms;
} units[] = {{'h', HOUR_MS}, {'m', MINUTE_MS}, {'s', SECOND_MS}};

bool cadence_read(const char *text, struct cadence *out)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 8 || strlen(text) != digits + 1)
        return false;
    int64_t count = strtoll(text, NULL, 10);
    struct cadence cadence = {.days = text[digits] == 'd' ? count : 0};
    for (size_t i = 0; i < COUNT(units); i++)
        if (text[digits] == units[i].letter)
            cadence.elapsed_ms = count * units[i].ms;
    int64_t length = cadence.days * DAY_MS + cadence.elapsed_ms;
    if (!length || length > CADENCE_LIMIT_DAYS * DAY_MS)
        return false;
    *out = cadence;
    return true;
}

int64_t cadence_margin_ms(struct cadence cadence)
{
    return cadence.days ? MARGIN_MS : MIN(MARGIN_MS, cadence.elapsed_ms / 4);
}

int64_t cadence_shortest_ttl_ms(struct cadence cadence)
{
    return 2 * (cadence.days ? cadence.days * DAY_MS + LONGEST_SHIFT_MS : cadence.elapsed_ms);
}

bool zone_is_known(const char *zone)
{
    return zone_chosen(zone) != NULL;
}

static int64_t round_down(int64_t value, int64_t step)
{
    return value - (value % step + step) % step;
}

static int64_t local_day(const struct zone *zone, int64_t instant)
{
    return round_down(instant + zone_offset_at(zone, instant), DAY_MS) / DAY_MS;
}

/* Searched for, since a day's midnight may be skipped or come twice. */
static int64_t start_of_day(const struct zone *zone, int64_t day, int64_t before)
{
    int64_t within = (day + 1) * DAY_MS;
    while (within - before > 1) {
        int64_t middle = before + (within - before) / 2;
        *(local_day(zone, middle) < day ? &before : &within) = middle;
    }
    return within;
}

static struct period calendar_period(int64_t days, const struct zone *zone, int64_t instant)
{
    int64_t first = round_down(local_day(zone, instant) - FIRST_MONDAY, days) + FIRST_MONDAY;
    struct period period = {.ends_at = start_of_day(zone, first + days, instant)};
    snprintf(period.name, sizeof period.name, "%.10s/%" PRId64 "d",
             instant_format(first * DAY_MS).text, days);
    return period;
}

static struct period elapsed_period(int64_t length, int64_t instant)
{
    int64_t start = round_down(instant, length);
    struct period period = {.ends_at = start + length};
    /* The largest unit that fits, so that 60m and 1h name the same period. */
    const struct unit *unit = units;
    while (length % unit->ms)
        unit++;
    snprintf(period.name, sizeof period.name, "%.19sZ/%" PRId64 "%c", instant_format(start).text,
             length / unit->ms, unit->letter);
    return period;
}

struct period period_of_run(struct cadence cadence, const char *zone, int64_t started_at)
{
    int64_t instant = started_at + cadence_margin_ms(cadence);
    return cadence.days ? calendar_period(cadence.days, zone_chosen(zone), instant)
                        : elapsed_period(cadence.elapsed_ms, instant);
}
