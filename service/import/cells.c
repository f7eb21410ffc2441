#include "import/cells.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#define DIGITS "0123456789"

enum {
    CELL_LIMIT = 64,
    DAYS_FROM_SERIAL_TO_1970 = 25569,
};

char *cell_keyword(struct bytes cell)
{
    char *word =
        text_fold((struct bytes){cell.data, cell.size < CELL_LIMIT ? cell.size : CELL_LIMIT});
    size_t kept = 0;
    for (const char *at = word; *at; at++)
        if (isalnum((unsigned char)*at) || (*at & 0x80))
            word[kept++] = *at;
    word[kept] = '\0';
    return word;
}

static bool take(const char **at, const char *word)
{
    bool found = !strncasecmp(*at, word, strlen(word));
    *at += found ? strlen(word) : 0;
    return found;
}

/* Steps over the characters in `also`, and over spaces, no-break ones too. */
static void skip(const char **at, const char *also)
{
    do
        *at += strspn(*at, also);
    while (take(at, " ") || take(at, "\xc2\xa0") || take(at, "\xe2\x80\xaf"));
}

/* Returns how many digits it took, `most` at most. */
static int take_number(const char **at, int most, int *out)
{
    int count = 0;
    for (*out = 0; count < most && isdigit((unsigned char)**at); count++)
        *out = *out * 10 + *(*at)++ - '0';
    return count;
}

static bool take_month_name(const char **at, int *month)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    size_t size = 0;
    while (isalpha((unsigned char)(*at)[size]))
        size++;
    for (size_t i = 0; size >= 3 && i < COUNT(names); i++) {
        if (!strncasecmp(*at, names[i], size)) {
            *at += size;
            *month = (int)i + 1;
            return true;
        }
    }
    return false;
}

static bool take_year(const char **at, bool may_be_short, int *year)
{
    int digits = take_number(at, 4, year);
    if (digits == 2)
        *year += *year < 69 ? 2000 : 1900;
    return digits == 4 || (digits == 2 && may_be_short);
}

static bool take_date(const char **at, enum date_order order, struct civil_time *date)
{
    static const char between[] = "-/.,";
    if (take_month_name(at, &date->month)) {
        skip(at, between);
        bool has_day = take_number(at, 2, &date->day);
        skip(at, between);
        return has_day && take_year(at, true, &date->year);
    }
    int first;
    int digits = take_number(at, 4, &first);
    char separator = **at;
    skip(at, between);
    bool named = take_month_name(at, &date->month);
    if (!digits || digits == 3 || (!named && !take_number(at, 2, &date->month)))
        return false;
    skip(at, between);
    if (digits == 4) {
        date->year = first;
        return take_number(at, 2, &date->day);
    }
    date->day = first;
    if (!named && order == ORDER_MDY) {
        date->day = date->month;
        date->month = first;
    }
    /* 26-03-01 may as well start with its year. */
    return (named || order != ORDER_UNKNOWN) &&
           take_year(at, named || separator != '-', &date->year);
}

static bool take_clock(const char **at, struct civil_time *time)
{
    if (!take_number(at, 2, &time->hour) || !take(at, ":") ||
        take_number(at, 2, &time->minute) != 2 ||
        (take(at, ":") && take_number(at, 2, &time->second) != 2))
        return false;
    if (take(at, ".") || take(at, ","))
        for (int weight = 100; isdigit((unsigned char)**at); weight /= 10)
            time->millisecond += (*(*at)++ - '0') * weight;
    skip(at, "");
    bool afternoon = take(at, "pm") || take(at, "p.m.");
    if (!afternoon && !take(at, "am") && !take(at, "a.m."))
        return true;
    if (time->hour < 1 || time->hour > 12)
        return false;
    time->hour = time->hour % 12 + (afternoon ? 12 : 0);
    return true;
}

static bool take_offset(const char **at, struct cell_time *time)
{
    skip(at, "");
    time->has_offset = take(at, "z") || take(at, "utc") || take(at, "gmt");
    bool west = take(at, "-");
    if (!west && !take(at, "+"))
        return true;
    int hours;
    int minutes;
    bool has_hours = take_number(at, 2, &hours);
    take(at, ":");
    if (!has_hours || take_number(at, 2, &minutes) == 1 || hours > 23 || minutes > 59)
        return false;
    time->has_offset = true;
    time->ms -= (hours * 60L + minutes) * (west ? -MINUTE_MS : MINUTE_MS);
    return true;
}

/* Days since 1899-12-30, which is what a spreadsheet saves for a date in a cell of no format. */
static bool read_serial(const char *text, struct cell_time *out)
{
    if (strspn(text, DIGITS) != 5 || (text[5] != '.' && text[5] != ','))
        return false;
    size_t decimals = strspn(text + 6, DIGITS);
    if (!decimals || text[6 + decimals])
        return false;
    auto_free char *number = memory_format("%.5s.%s", text, text + 6);
    int64_t seconds = llround((strtod(number, NULL) - DAYS_FROM_SERIAL_TO_1970) * 86400);
    *out = (struct cell_time){seconds * SECOND_MS};
    /* With fewer decimals the time of day has been rounded, unless it comes out even. */
    return decimals >= 5 || seconds % 300 == 0;
}

/* False for a cell that is too long to be a time or a number. */
static bool copy_cell(struct bytes cell, char text[CELL_LIMIT])
{
    if (!cell.size || cell.size >= CELL_LIMIT || memchr(cell.data, '\0', cell.size))
        return false;
    memcpy(text, cell.data, cell.size);
    text[cell.size] = '\0';
    return true;
}

bool cell_read_time(struct bytes cell, enum date_order order, struct cell_time *out)
{
    char text[CELL_LIMIT];
    if (!copy_cell(cell, text))
        return false;
    if (read_serial(text, out))
        return true;
    const char *at = text;
    struct civil_time civil = {0};
    if (!take_date(&at, order, &civil) || isdigit((unsigned char)*at))
        return false;
    skip(&at, "Tt,");
    take(&at, "at ");
    return take_clock(&at, &civil) && instant_from_civil(&civil, &out->ms) &&
           take_offset(&at, out) && !*at && out->ms >= INSTANT_MIN + DAY_MS &&
           out->ms <= INSTANT_MAX - DAY_MS;
}

/* Takes the marks out of 1,234,567, or returns false if the digits are not grouped in threes. */
static bool ungroup(char *text, char mark)
{
    for (char *at; (at = strchr(text, mark));) {
        if (at == text || *text == '0' || strspn(at + 1, DIGITS) != 3)
            return false;
        memmove(at, at + 1, strlen(at));
    }
    return true;
}

enum number_verdict cell_read_number(struct bytes cell, unsigned marks, double *out, unsigned *used)
{
    char text[CELL_LIMIT];
    *used = 0;
    if (!copy_cell(cell, text) || text[strspn(text, DIGITS ".,eE+-")])
        return NUMBER_MALFORMED;
    const char *point = strrchr(text, '.');
    const char *comma = strrchr(text, ',');
    bool comma_last = comma && (!point || comma > point);
    if (point && comma && !ungroup(text, comma_last ? '.' : ','))
        return NUMBER_MALFORMED;
    char *mark = strpbrk(text, ".,");
    if (mark) {
        unsigned own = comma_last ? MARK_COMMA : MARK_POINT;
        bool may_group = !(point && comma) && mark > text && mark - text <= 3 && *text != '0' &&
                         strspn(mark + 1, DIGITS) == 3 && !mark[4];
        if (may_group && !(marks & own))
            return NUMBER_AMBIGUOUS;
        *used = own;
        *mark = '.';
    }
    char *end;
    *out = strtod(text, &end);
    return *end || !isfinite(*out) ? NUMBER_MALFORMED : NUMBER_OK;
}
