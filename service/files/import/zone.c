#include "files/import/zone.h"

#include <strings.h>

enum {
    OFFSET_MINUTES_LIMIT = 14 * 60
};

/* Every zone's name is. Other text must not be looked up: the database's encoding may lack it. */
static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* PostgreSQL also takes abbreviations and POSIX rules, and reads some the wrong way round. */
json_t *zone_find(struct db *db, const char *given, struct issues *issues)
{
    if (!given || !strcasecmp(given, "UTC"))
        return given ? json_string("UTC") : NULL;
    bool is_place = is_ascii(given) && strchr(given, '/') && strncasecmp(given, "Etc/GMT", 7) != 0;
    auto_rows known = is_place ? db_run(db, &sql_zone_find, PARAMS(param_text(given))) : NULL;
    if (rows_count(known))
        return json_from_bytes(rows_bytes(known, 0, ZONE_ROW_NAME));
    issues_add(issues, "timeZone", "unknown_time_zone",
               "Must be UTC or an Area/City name, such as Europe/Berlin.");
    return NULL;
}

static bool is_wall_time(const struct item *item, size_t time)
{
    return item->has_time[time] && !item->times[time].has_offset;
}

static struct rows *ask(struct db *db, const struct query *query, const json_t *zone,
                        struct columns *times)
{
    return times->rows ? db_run(db, query,
                                columns_params(times, PARAMS(param_text(json_string_value(zone)))))
                       : NULL;
}

static void set_instants(struct db *db, const json_t *zone, struct item *items, size_t count,
                         bool *ambiguous)
{
    auto_columns walls = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t time = 0; time < TIME_ROLES; time++)
            if (is_wall_time(&items[i], time))
                columns_add(&walls, PARAMS(param_integer(items[i].times[time].ms)));
    auto_rows instants = ask(db, &sql_zone_resolve, zone, &walls);

    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        struct item *item = &items[i];
        ambiguous[i] = false;
        for (size_t time = 0; time < TIME_ROLES; time++) {
            if (is_wall_time(item, time)) {
                item->times[time].ms = rows_integer(instants, next, INSTANT_ROW_INSTANT);
                ambiguous[i] |= rows_integer(instants, next++, INSTANT_ROW_IS_AMBIGUOUS) != 0;
            }
            if (item->has_time[time])
                json_object_set_new_nocheck(item->entry, item_time_field(item, time),
                                            json_instant(item->times[time].ms));
        }
    }
}

/* The time that a record's offset belongs to. NULL for an exported row, which has said it all. */
static const struct cell_time *local_time(const struct item *item)
{
    if (json_has(item->origin, "recordId") || (!item->has_time[0] && !item->has_time[1]))
        return NULL;
    return &item->times[!item->has_time[0]];
}

/* Zones had offsets with seconds a century ago, and a file may have any. Neither can be kept. */
static bool set_offset(struct item *item, int64_t offset_ms)
{
    int minutes = (int)(llabs(offset_ms) / MINUTE_MS);
    if (offset_ms % MINUTE_MS || minutes > OFFSET_MINUTES_LIMIT)
        return false;
    json_object_set_new_nocheck(
        item->entry, "utcOffset",
        json_sprintf("%c%02d:%02d", offset_ms < 0 ? '-' : '+', minutes / 60, minutes % 60));
    return true;
}

void zone_set_times(struct db *db, json_t *zone, struct item *items, size_t count, bool *ambiguous)
{
    set_instants(db, zone, items, count, ambiguous);
    auto_columns instants = {0};
    for (size_t i = 0; zone && i < count; i++)
        if (local_time(&items[i]))
            columns_add(&instants, PARAMS(param_integer(local_time(&items[i])->ms)));
    auto_rows offsets = ask(db, &sql_zone_offsets, zone, &instants);

    size_t next = 0;
    for (struct item *item = items; item < items + count; item++) {
        const struct cell_time *time = local_time(item);
        if (!time)
            continue;
        int64_t offset_ms = zone ? rows_integer(offsets, next++, OFFSET_ROW_OFFSET_MS) : 0;
        /* A row with another offset than the zone's was recorded on a journey. */
        if (time->offset_is_local && (!zone || time->offset_ms != offset_ms))
            set_offset(item, time->offset_ms);
        else if (zone && set_offset(item, offset_ms))
            json_object_set_nocheck(item->entry, "timeZone", zone);
    }
}
