#include "support/harness.h"

#include "base/file.h"
#include "base/zone.h"
#include "base/zone_rules.h"
#include "cli/run/period.h"

#include <stdio.h>
#include <time.h>

static int64_t at(const char *text)
{
    int64_t instant;
    cr_assert_eq(instant_parse(bytes_from(text), &instant), INSTANT_OK, "%s", text);
    return instant;
}

static struct cadence every(const char *text)
{
    struct cadence cadence;
    cr_assert(cadence_read(text, &cadence), "%s", text);
    return cadence;
}

Test(period, a_run_belongs_to_the_period_of_its_start_plus_the_margin)
{
    static const char *const cases[][5] = {
        /* every, zone, start, name, end */
        {"15m", "UTC", "2025-01-31T09:14:29.999Z", "2025-01-31T09:00:00Z/15m",
         "2025-01-31T09:15:00Z"},
        {"15m", "UTC", "2025-01-31T09:14:30Z", "2025-01-31T09:15:00Z/15m", "2025-01-31T09:30:00Z"},
        {"1m", "UTC", "2025-01-31T09:14:44Z", "2025-01-31T09:14:00Z/1m", "2025-01-31T09:15:00Z"},
        {"60s", "UTC", "2025-01-31T09:14:45Z", "2025-01-31T09:15:00Z/1m", "2025-01-31T09:16:00Z"},
        {"1d", "Europe/Berlin", "2025-01-31T23:59:29+01:00", "2025-01-31/1d",
         "2025-01-31T23:00:00Z"},
        {"1d", "Europe/Berlin", "2025-01-31T23:59:30+01:00", "2025-02-01/1d",
         "2025-02-01T23:00:00Z"},
        {"7d", "UTC", "2025-02-02T12:00:00Z", "2025-01-27/7d", "2025-02-03T00:00:00Z"},
        /* Days of 23 and 25 hours, and the hour that comes twice. */
        {"1d", "Europe/Berlin", "2025-03-30T00:00:00+01:00", "2025-03-30/1d",
         "2025-03-30T22:00:00Z"},
        {"1d", "Europe/Berlin", "2025-10-26T02:30:00+02:00", "2025-10-26/1d",
         "2025-10-26T23:00:00Z"},
        {"1d", "Europe/Berlin", "2025-10-26T02:30:00+01:00", "2025-10-26/1d",
         "2025-10-26T23:00:00Z"},
        {"1h", "Europe/Berlin", "2025-10-26T02:00:00+02:00", "2025-10-26T00:00:00Z/1h",
         "2025-10-26T01:00:00Z"},
        {"1h", "Europe/Berlin", "2025-10-26T02:00:00+01:00", "2025-10-26T01:00:00Z/1h",
         "2025-10-26T02:00:00Z"},
        /* A midnight that is skipped, one that comes twice, and a whole day that never was. */
        {"1d", "America/Sao_Paulo", "2018-11-03T12:00:00Z", "2018-11-03/1d",
         "2018-11-04T01:00:00-02:00"},
        {"1d", "America/Havana", "2023-11-04T12:00:00Z", "2023-11-04/1d",
         "2023-11-05T00:00:00-04:00"},
        {"1d", "America/Havana", "2023-11-05T00:00:00-05:00", "2023-11-05/1d",
         "2023-11-06T00:00:00-05:00"},
        {"1d", "Pacific/Apia", "2011-12-29T12:00:00-10:00", "2011-12-29/1d",
         "2011-12-31T00:00:00+14:00"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct period period = period_of_run(every(cases[i][0]), cases[i][1], at(cases[i][2]));
        cr_expect_str_eq(period.name, cases[i][3]);
        cr_expect_eq(period.ends_at, at(cases[i][4]), "%s ends at %s", period.name,
                     instant_format(period.ends_at).text);
    }
}

static void walk_a_year(const char *length, const char *zone, int expected)
{
    struct cadence cadence = every(length);
    int64_t margin = cadence_margin_ms(cadence);
    struct period period = period_of_run(cadence, zone, at("2023-01-01T12:00:00Z"));
    const int64_t first_end = period.ends_at;
    int64_t start = first_end;
    for (int count = 0; count < expected; count++) {
        int64_t edge = period.ends_at - margin;
        struct period next = period_of_run(cadence, zone, edge);
        cr_assert_str_eq(period_of_run(cadence, zone, edge - 1).name, period.name);
        cr_assert_lt(strcmp(period.name, next.name), 0, "%s in %s", next.name, zone);
        cr_assert_leq(next.ends_at - start, cadence_shortest_ttl_ms(cadence), "%s", next.name);
        start = period.ends_at;
        period = next;
    }
    cr_expect_eq(period.ends_at - first_end, 365 * DAY_MS, "%s in %s", length, zone);
}

Test(period, a_year_has_each_period_once_and_an_entry_outlasts_any_two)
{
    static const char *const zones[] = {
        "UTC",
        "Europe/Berlin",
        "America/Santiago",
        "America/Havana",
        "Asia/Beirut",
        "Africa/Cairo",
        "Asia/Kathmandu",
        "Australia/Lord_Howe",
        "Pacific/Kiritimati",
        "Antarctica/Troll",
    };
    for (size_t i = 0; i < COUNT(zones); i++) {
        cr_assert(zone_is_known(zones[i]), "%s", zones[i]);
        walk_a_year("1d", zones[i], 365);
        walk_a_year("5d", zones[i], 73);
    }
    walk_a_year("1h", "Europe/Berlin", 365 * 24);
}

Test(period, the_hosts_own_zone_neither_counts_nor_changes)
{
    setenv("TZ", "Pacific/Auckland", 1);
    cr_expect_str_eq(period_of_run(every("1d"), "UTC", at("2025-01-31T20:00:00Z")).name,
                     "2025-01-31/1d");
    cr_expect_str_eq(getenv("TZ"), "Pacific/Auckland");
}

Test(period, refuses_what_is_no_period_or_no_zone)
{
    static const char *const periods[] = {"",     "d",    "15",  "0m",
                                          "-1h",  "1.5h", "1w",  "1h1m",
                                          "101d", " 1d",  "1d ", "99999999999999999999s"};
    static const char *const zones[] = {"",
                                        "Europe",
                                        "Europe/Berln",
                                        "CET",
                                        "+02:00",
                                        "FOO3",
                                        "Etc/GMT+2",
                                        "/etc/localtime",
                                        "right/Europe/Berlin",
                                        "Europe/../UTC",
                                        "America/Argentina"};
    struct cadence cadence;
    for (size_t i = 0; i < COUNT(periods); i++)
        cr_expect_not(cadence_read(periods[i], &cadence), "%s", periods[i]);
    for (size_t i = 0; i < COUNT(zones); i++)
        cr_expect_not(zone_is_known(zones[i]), "%s", zones[i]);
}

Test(zone, has_one_rule_for_names)
{
    cr_expect_str_eq(zone_name(zone_chosen("utc")), "UTC");
    cr_expect_str_eq(zone_name(zone_chosen("america/port-AU-prince")), "America/Port-au-Prince");
    cr_expect(zone_is_known("utc") && zone_is_known("asia/calcutta"));
    cr_expect_eq(zone_offset_at(zone_named("Etc/GMT-3"), 0), 180 * MINUTE_MS);
    cr_expect(zone_name_is_valid(bytes_from("Europe/Atlantis")) && !zone_named("Europe/Atlantis"));
}

Test(zone, every_zone_has_the_offsets_that_the_c_library_gives)
{
    FILE *table = fopen("/usr/share/zoneinfo/zone.tab", "re");
    cr_assert(table);
    int count = 0;
    for (char line[256], name[64]; fgets(line, sizeof line, table);) {
        if (*line == '#' || sscanf(line, "%*s %*s %63s", name) != 1)
            continue;
        const struct zone *zone = zone_named(name);
        cr_assert(zone, "%s", name);
        setenv("TZ", name, 1);
        tzset();
        /* From 1880 to 2100, by a step that comes to every day of the year and hour of the day. */
        for (time_t time = -2840140800 + count++; time < 4102444800; time += 3196817) {
            struct tm local;
            localtime_r(&time, &local);
            if (zone_offset_at(zone, time * SECOND_MS) != local.tm_gmtoff * SECOND_MS)
                cr_assert_fail("%s at %lld", name, (long long)time);
        }
    }
    fclose(table);
    cr_assert_gt(count, 300);
}

Test(zone, a_file_that_is_cut_off_is_refused)
{
    auto_buffer file = {0};
    cr_assert(file_read("/usr/share/zoneinfo/Europe/Berlin", &file));
    struct zone_rules rules;
    for (size_t size = 0; size < file.size; size++)
        cr_assert_not(zone_rules_read((struct bytes){file.data, size}, &rules), "%zu", size);
    cr_assert(zone_rules_read(buffer_bytes(&file), &rules));
    zone_rules_free(&rules);
}
