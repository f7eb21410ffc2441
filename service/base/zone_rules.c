/* The C library can tell the time in one zone only, which is the whole process's. */
#include "base/zone_rules.h"

#include <ctype.h>
#include <endian.h>
#include <time.h>

#define HOUR INT64_C(3600)
#define DAY (24 * HOUR)

enum {
    TYPE_SIZE = 6
};

struct header {
    char magic[4];
    char version;
    char unused[15];
    uint32_t universal_flags, standard_flags, leaps, changes, types, letters;
};

/* The next bytes, or NULL if there are too few. */
static const char *take(struct bytes *rest, size_t size)
{
    if (size > rest->size)
        return NULL;
    *rest = (struct bytes){rest->data + size, rest->size - size};
    return rest->data - size;
}

/* Takes a header, and returns the block of data that follows it, or NULL. */
static const char *take_block(struct bytes *rest, size_t time_size, struct header *header)
{
    const char *start = take(rest, sizeof *header);
    if (!start || memcmp(start, "TZif", sizeof header->magic) != 0)
        return NULL;
    memcpy(header, start, sizeof *header);
    header->changes = be32toh(header->changes);
    header->types = be32toh(header->types);
    return take(rest, header->changes * (time_size + 1) + (size_t)header->types * TYPE_SIZE +
                          be32toh(header->letters) + be32toh(header->leaps) * (time_size + 4) +
                          be32toh(header->standard_flags) + be32toh(header->universal_flags));
}

static int64_t offset_of_type(const char *types, size_t type)
{
    uint32_t offset;
    memcpy(&offset, types + type * TYPE_SIZE, sizeof offset);
    return (int32_t)be32toh(offset);
}

static bool skip(const char **at, char expected)
{
    bool is_there = **at == expected;
    *at += is_there;
    return is_there;
}

static long read_number(const char **at)
{
    long number = 0;
    for (int digits = 0; digits < 3 && isdigit((unsigned char)**at); digits++)
        number = number * 10 + (*(*at)++ - '0');
    return number;
}

/* [+-]h[:m[:s]] */
static int64_t read_duration(const char **at)
{
    int sign = skip(at, '-') ? -1 : 1;
    skip(at, '+');
    int64_t seconds = read_number(at) * HOUR;
    seconds += skip(at, ':') ? read_number(at) * 60 : 0;
    seconds += skip(at, ':') ? read_number(at) : 0;
    return sign * seconds;
}

static bool skip_abbreviation(const char **at)
{
    const char *start = *at;
    if (skip(at, '<')) {
        *at += strcspn(*at, ">");
        return skip(at, '>');
    }
    while (isalpha((unsigned char)**at))
        ++*at;
    return *at > start;
}

static bool read_change(const char **at, struct yearly_change *change)
{
    if (!skip(at, ','))
        return false;
    if (skip(at, 'M')) {
        change->form = 'M';
        change->month = read_number(at);
        change->week = skip(at, '.') ? read_number(at) : 0;
        skip(at, '.');
    } else if (skip(at, 'J')) {
        change->form = 'J';
    }
    change->day = read_number(at);
    change->time = skip(at, '/') ? read_duration(at) : 2 * HOUR;
    return true;
}

/* A TZ string, such as CET-1CEST,M3.5.0,M10.5.0/3, whose offsets count westwards. */
static bool read_footer(const char *at, struct zone_rules *rules)
{
    if (!skip(&at, '\n'))
        return false;
    if (skip_abbreviation(&at))
        rules->winter_offset = -read_duration(&at);
    rules->has_summer = skip_abbreviation(&at);
    if (!rules->has_summer)
        return *at == '\n';
    rules->summer_offset = *at == ',' ? rules->winter_offset + HOUR : -read_duration(&at);
    return read_change(&at, &rules->summer_start) && read_change(&at, &rules->summer_end) &&
           *at == '\n';
}

bool zone_rules_read(struct bytes file, struct zone_rules *out)
{
    struct header header;
    const char *block = take_block(&file, sizeof(int32_t), &header)
                            ? take_block(&file, sizeof(int64_t), &header)
                            : NULL;
    if (!block || !header.types || header.leaps)
        return false;
    const unsigned char *type_of = (const unsigned char *)block + header.changes * sizeof(int64_t);
    const char *types = (const char *)type_of + header.changes;
    struct zone_rules rules = {offset_of_type(types, 0), header.changes,
                               memory_zeroed(header.changes + 1, sizeof(int64_t)),
                               memory_zeroed(header.changes + 1, sizeof(int64_t))};
    auto_free char *footer = memory_text(file.data, file.size);
    bool is_sound = read_footer(footer, &rules);
    for (size_t i = 0; is_sound && i < rules.count; i++) {
        uint64_t time;
        memcpy(&time, block + i * sizeof time, sizeof time);
        rules.times[i] = (int64_t)be64toh(time);
        is_sound = type_of[i] < header.types;
        rules.offsets[i] = is_sound ? offset_of_type(types, type_of[i]) : 0;
    }
    if (is_sound)
        *out = rules;
    else
        zone_rules_free(&rules);
    return is_sound;
}

void zone_rules_free(struct zone_rules *rules)
{
    free(rules->times);
    free(rules->offsets);
}

/* When the change comes in that year, counted from 1900, as the clocks show it. */
static int64_t wall_time_of(const struct yearly_change *change, int year)
{
    struct tm date = {.tm_year = year, .tm_mday = (int)change->day + 1};
    if (change->form == 'J') {
        /* These days leave out 29 February. */
        date.tm_mon = change->day > 59 ? 2 : 0;
        date.tm_mday = (int)(change->day > 59 ? change->day - 59 : change->day);
    } else if (change->form == 'M') {
        /* The fifth week is the last: the seven days before the next month. */
        bool is_last = change->week == 5;
        date.tm_mon = (int)change->month - !is_last;
        date.tm_mday = is_last ? -6 : (int)change->week * 7 - 6;
    }
    int64_t midnight = timegm(&date);
    int64_t days = change->form == 'M' ? (change->day - date.tm_wday + 7) % 7 : 0;
    return midnight + days * DAY + change->time;
}

static int64_t yearly_offset(const struct zone_rules *rules, int64_t time)
{
    struct tm date;
    gmtime_r(&(time_t){time + rules->winter_offset}, &date);
    int64_t start = wall_time_of(&rules->summer_start, date.tm_year) - rules->winter_offset;
    int64_t end = wall_time_of(&rules->summer_end, date.tm_year) - rules->summer_offset;
    bool is_summer = start < end ? time >= start && time < end : time >= start || time < end;
    return is_summer ? rules->summer_offset : rules->winter_offset;
}

int64_t zone_rules_offset(const struct zone_rules *rules, int64_t time)
{
    size_t passed = 0;
    for (size_t end = rules->count; passed < end;) {
        size_t middle = (passed + end) / 2;
        if (rules->times[middle] <= time)
            passed = middle + 1;
        else
            end = middle;
    }
    if (passed == rules->count && rules->has_summer)
        return yearly_offset(rules, time);
    return passed ? rules->offsets[passed - 1] : rules->first_offset;
}
