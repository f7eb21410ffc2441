#include "files/import/zone.h"

#include "base/zone.h"

enum {
    OFFSET_MINUTES_LIMIT = 14 * 60
};

json_t *zone_find(struct db *db, const char *given, struct issues *issues)
{
    (void)db;
    const struct zone *zone = zone_chosen(given);
    if (given && !zone)
        issues_add(issues, "timeZone", "unknown_time_zone", ZONE_ADVICE);
    return zone ? json_string(zone_name(zone)) : NULL;
}

/* Returns whether the zone repeats or omits one of them. */
static bool set_instants(const struct zone *zone, struct item *item)
{
    bool any_is_ambiguous = false;
    for (size_t time = 0; time < TIME_ROLES; time++) {
        if (!item->has_time[time])
            continue;
        bool is_ambiguous = false;
        if (zone && !item->times[time].has_offset)
            item->times[time].ms = zone_resolve(zone, item->times[time].ms, &is_ambiguous);
        any_is_ambiguous |= is_ambiguous;
        json_object_set_new_nocheck(item->entry, item_time_field(item, time),
                                    json_instant(item->times[time].ms));
    }
    return any_is_ambiguous;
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
    (void)db;
    const struct zone *rules = zone_named(json_string_value(zone));
    for (struct item *item = items; item < items + count; item++) {
        ambiguous[item - items] = set_instants(rules, item);
        const struct cell_time *time = local_time(item);
        if (!time)
            continue;
        int64_t offset_ms = rules ? zone_offset_at(rules, time->ms) : 0;
        /* A row with another offset than the zone's was recorded on a journey. */
        if (time->offset_is_local && (!zone || time->offset_ms != offset_ms))
            set_offset(item, time->offset_ms);
        else if (zone && set_offset(item, offset_ms))
            json_object_set_nocheck(item->entry, "timeZone", zone);
    }
}
