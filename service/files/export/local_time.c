#include "files/export/local_time.h"

#include "base/instant.h"

enum {
    DATE_SIZE = sizeof "2026-03-01" - 1,
    SECONDS_SIZE = sizeof "2026-03-01T08:05:00" - 1,
    MILLISECONDS_SIZE = sizeof "2026-03-01T08:05:00.000" - 1,
};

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

static int64_t usable_offset(int64_t instant, int64_t offset_ms)
{
    return instant + offset_ms < INSTANT_MIN || instant + offset_ms > INSTANT_MAX ? 0 : offset_ms;
}

bool local_time_offset(const json_t *shown, int64_t instant, const struct zone *fallback,
                       int64_t *offset_ms)
{
    int64_t offset = 0;
    bool is_known = read_own_offset(shown, &offset);
    const char *own_zone = json_get_text(shown, "timeZone");
    const struct zone *zone = own_zone && !is_known ? zone_named(own_zone) : fallback;
    if (!is_known && zone) {
        /* Before time zones, a place's offset had seconds, for which RFC 3339 has no room. */
        offset = zone_offset_at(zone, instant) / MINUTE_MS * MINUTE_MS;
        is_known = true;
    }
    *offset_ms = usable_offset(instant, offset);
    return is_known && *offset_ms == offset;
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
    struct instant_text wall = instant_format(instant + offset_ms);
    wall.text[DATE_SIZE] = ' ';
    buffer_add(out, (struct bytes){wall.text, SECONDS_SIZE});
}
