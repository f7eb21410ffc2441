#include "files/export/local_time.h"

#include "base/instant.h"

#include <ctype.h>
#include <strings.h>

enum {
    DATE_SIZE = sizeof "2026-03-01" - 1,
    SECONDS_SIZE = sizeof "2026-03-01T08:05:00" - 1,
    MILLISECONDS_SIZE = sizeof "2026-03-01T08:05:00.000" - 1,
};

/* Listing them reads every zone's file, so it is done once, and only if a zone is met. */
static const json_t *known_zones(struct clocks *clocks)
{
    if (clocks->known_zones)
        return clocks->known_zones;
    clocks->known_zones = json_object();
    auto_rows names = db_run(clocks->db, &sql_export_zones, NO_PARAMS);
    for (size_t row = 0; row < rows_count(names); row++)
        json_object_set_new(clocks->known_zones, rows_bytes(names, row, 0).data, json_true());
    return clocks->known_zones;
}

/* PostgreSQL also lists abbreviations, and reads some of them without summer time. */
bool clocks_know(struct clocks *clocks, const char *zone)
{
    if (!strcasecmp(zone, "UTC"))
        return true;
    auto_free char *name = memory_format("%s", zone);
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return strchr(name, '/') && !bytes_starts_with(bytes_from(name), "etc/gmt") &&
           json_has(known_zones(clocks), name);
}

void clocks_free(struct clocks *clocks)
{
    json_decref(clocks->known_zones);
}

static bool read_own_offset(const json_t *shown, int64_t *offset_ms)
{
    const char *offset = json_get_text(shown, "utcOffset");
    auto_free char *midnight = offset ? memory_format("1970-01-01T00:00:00%s", offset) : NULL;
    int64_t instant;
    if (!midnight || instant_parse(bytes_from(midnight), &instant) != INSTANT_OK)
        return false;
    *offset_ms = -instant;
    return true;
}

/* A restore may have brought a zone that this database lacks. */
static const char *zone_of(struct clocks *clocks, const json_t *shown)
{
    const char *zone = json_get_text(shown, "timeZone");
    return zone && clocks_know(clocks, zone) ? zone : clocks->fallback_zone;
}

void clocks_find(struct clocks *clocks, struct clock_query *queries, size_t count)
{
    auto_columns asked = {0};
    auto_free size_t *places = memory_zeroed(count + 1, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        struct clock_query *query = &queries[i];
        query->offset_ms = 0;
        const char *zone =
            read_own_offset(query->shown, &query->offset_ms) ? NULL : zone_of(clocks, query->shown);
        if (!zone)
            continue;
        places[asked.rows] = i;
        columns_add(&asked, PARAMS(param_text(zone), param_integer(query->instant / SECOND_MS)));
    }
    auto_rows offsets =
        asked.rows ? db_run(clocks->db, &sql_export_offsets, columns_params(&asked, NO_PARAMS))
                   : NULL;
    /* Before time zones, a place's offset had seconds, for which RFC 3339 has no room. */
    for (size_t row = 0; row < rows_count(offsets); row++)
        queries[places[row]].offset_ms = rows_integer(offsets, row, 0) / 60 * MINUTE_MS;
}

static int64_t usable_offset(int64_t instant, int64_t offset_ms)
{
    return instant + offset_ms < INSTANT_MIN || instant + offset_ms > INSTANT_MAX ? 0 : offset_ms;
}

void local_time_write(struct buffer *out, int64_t instant, int64_t offset_ms)
{
    offset_ms = usable_offset(instant, offset_ms);
    struct instant_text wall = instant_format(instant + offset_ms);
    buffer_add(out,
               (struct bytes){wall.text, instant % SECOND_MS ? MILLISECONDS_SIZE : SECONDS_SIZE});
    int minutes = abs((int)(offset_ms / MINUTE_MS));
    if (minutes)
        buffer_format(out, "%c%02d:%02d", offset_ms < 0 ? '-' : '+', minutes / 60, minutes % 60);
    else
        buffer_char(out, 'Z');
}

void local_time_write_wall(struct buffer *out, int64_t instant, int64_t offset_ms)
{
    struct instant_text wall = instant_format(instant + usable_offset(instant, offset_ms));
    wall.text[DATE_SIZE] = ' ';
    buffer_add(out, (struct bytes){wall.text, SECONDS_SIZE});
}
