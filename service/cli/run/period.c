#include "cli/run/period.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <time.h>

#define HOUR_MS (60 * MINUTE_MS)
#define MARGIN_MS (30 * SECOND_MS)
#define LONGEST_SHIFT_MS (3 * HOUR_MS)

enum {
    FIRST_MONDAY = -3, /* In days from 1970, so that periods of 7d are weeks. */
    ZONE_LIMIT = 64,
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

/* As in an import: Etc/GMT+2 lies west, which nobody means. right/ counts leap seconds. */
static bool is_place(const char *zone)
{
    for (const char *at = zone; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("/_-+", *at))
            return false;
    return isupper((unsigned char)*zone) && strlen(zone) <= ZONE_LIMIT && strchr(zone, '/') &&
           !bytes_starts_with(bytes_from(zone), "Etc/GMT");
}

/* The C library takes any name that it has no file for as UTC, so the file is looked for here. */
bool zone_is_known(const char *zone)
{
    if (!strcmp(zone, "UTC"))
        return true;
    if (!is_place(zone))
        return false;
    const char *folder = getenv("TZDIR");
    auto_free char *path =
        memory_format("%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", zone);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char magic[4];
    bool has_rules = fread(magic, sizeof magic, 1, file) == 1 && !memcmp(magic, "TZif", 4);
    fclose(file);
    return has_rules;
}

static int64_t round_down(int64_t value, int64_t step)
{
    return value - (value % step + step) % step;
}

static int64_t local_day(int64_t instant)
{
    time_t seconds = round_down(instant, SECOND_MS) / SECOND_MS;
    struct tm local;
    localtime_r(&seconds, &local);
    return round_down(instant + local.tm_gmtoff * SECOND_MS, DAY_MS) / DAY_MS;
}

/* Searched for, since a day's midnight may be skipped or come twice. */
static int64_t start_of_day(int64_t day, int64_t before)
{
    int64_t within = (day + 1) * DAY_MS;
    while (within - before > 1) {
        int64_t middle = before + (within - before) / 2;
        *(local_day(middle) < day ? &before : &within) = middle;
    }
    return within;
}

static void use_zone(const char *rule)
{
    memory_require((rule ? setenv("TZ", rule, 1) : unsetenv("TZ")) == 0);
    tzset();
}

static struct period calendar_period(int64_t days, const char *zone, int64_t instant)
{
    const char *inherited = getenv("TZ");
    auto_free char *own_rule = inherited ? memory_format("%s", inherited) : NULL;
    auto_free char *rule = memory_format(strcmp(zone, "UTC") ? ":%s" : "%s0", zone);
    use_zone(rule);
    int64_t first = round_down(local_day(instant) - FIRST_MONDAY, days) + FIRST_MONDAY;
    struct period period = {.ends_at = start_of_day(first + days, instant)};
    use_zone(own_rule);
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
    return cadence.days ? calendar_period(cadence.days, zone, instant)
                        : elapsed_period(cadence.elapsed_ms, instant);
}
