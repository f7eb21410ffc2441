#include "files/import/cycle.h"

#include "base/instant.h"
#include "base/text.h"

#include <ctype.h>

enum {
    NUMBER_DIGITS = 3,
    DAYS_LIMIT = 366,
    RUN_DAYS = 3,
    SIGHTINGS_LIMIT = 2000,
};

/* Steps back over a number and the character before it. */
static bool take_number_before(struct bytes *text, char opener, long *out)
{
    size_t start = text->size;
    while (start && text->size - start < NUMBER_DIGITS &&
           isdigit((unsigned char)text->data[start - 1]))
        start--;
    if (start == text->size)
        return false;
    start -= start && text->data[start - 1] == '-';
    if (!start || text->data[start - 1] != opener)
        return false;
    text->size = start - 1;
    *out = strtol(text->data + start, NULL, 10);
    return true;
}

bool cycle_read(struct bytes name, struct cycle *out)
{
    if (!name.size || name.data[name.size - 1] != ')')
        return false;
    struct bytes rest = {name.data, name.size - 1};
    if (!take_number_before(&rest, '/', &out->days) || !take_number_before(&rest, '(', &out->day))
        return false;
    out->name = text_trim(rest);
    return (out->days >= 2 || (out->days == 1 && out->day == 1)) && out->name.size &&
           out->name.size < rest.size;
}

/* The app counts to the day on which it makes the row. That may lie before the cycle's start, or in
 * the pause after it. Round numbers, as in (10/5) and (25/100), are strengths. */
static bool looks_like_day(long day, long days)
{
    if (days > DAYS_LIMIT || (days >= 100 && days % 25 == 0))
        return false;
    return day <= days || (day < 2 * days && (day % 5 || days % 5));
}

/* All the days of one cycle share it. Its entry is true once two of them have followed each other.
 */
static char *cycle_key(const struct cycle *cycle)
{
    auto_free char *folded = text_fold(cycle->name);
    return memory_format("/%ld/%s", cycle->days, folded);
}

/* Its entry has the first and last of the days in a row on which that mark was due. */
static char *mark_key(const char *cycle, long day)
{
    return memory_format("%ld%s", day, cycle);
}

static int64_t run_of(const json_t *mark)
{
    return json_get_integer(mark, "last", 0) - json_get_integer(mark, "first", 0) + 1;
}

void cycle_sight(json_t *sightings, struct bytes name, int64_t due_ms)
{
    struct cycle cycle;
    if (!cycle_read(name, &cycle))
        return;
    auto_free char *shared = cycle_key(&cycle);
    auto_free char *own = mark_key(shared, cycle.day);
    json_t *seen = json_object_get(sightings, own);
    if (json_has(sightings, shared) || (!seen && json_object_size(sightings) >= SIGHTINGS_LIMIT))
        return;
    auto_free char *before = mark_key(shared, cycle.day - 1);
    auto_free char *after = mark_key(shared, cycle.day + 1);
    if (json_has(sightings, before) || json_has(sightings, after)) {
        json_object_set_new_nocheck(sightings, shared, json_true());
        return;
    }
    if (!seen)
        json_object_set_new_nocheck(sightings, own, seen = json_object());
    if (run_of(seen) >= RUN_DAYS)
        return;
    /* An export is in order of time, one way or the other. */
    int64_t day = due_ms / DAY_MS;
    int64_t first = json_get_integer(seen, "first", day);
    int64_t last = json_get_integer(seen, "last", day);
    bool adjoins = day >= first - 1 && day <= last + 1;
    json_object_set_new(seen, "first", json_integer(adjoins && first < day ? first : day));
    json_object_set_new(seen, "last", json_integer(adjoins && last > day ? last : day));
}

/* Without a second row to go by, (10/40) and (49/51) are strengths, and (3/21) is a day. */
static bool is_usual(long day, long days)
{
    return days < 10 || days % 7 == 0 || days == 24 ||
           (days <= 31 && days % 10 == 0 && day % 5 && day > 2);
}

bool cycle_is_day(const json_t *sightings, const struct cycle *cycle, bool has_plain_name)
{
    if (cycle->days == 1)
        return true;
    auto_free char *shared = cycle_key(cycle);
    auto_free char *own = mark_key(shared, cycle->day);
    return json_has(sightings, shared) || (run_of(json_object_get(sightings, own)) < RUN_DAYS &&
                                           looks_like_day(cycle->day, cycle->days) &&
                                           (has_plain_name || is_usual(cycle->day, cycle->days)));
}
