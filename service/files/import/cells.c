#include "files/import/cells.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>
#include <time.h>

#define DIGITS "0123456789"

enum {
    CELL_LIMIT = 64,
    SERIAL_DIGITS = 5,
    DAYS_FROM_SERIAL_TO_1970 = 25569, /* Serial numbers count from 1899-12-30. */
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
    /* The first bytes, whatever their case, spare nearly all of the calls. */
    bool found = (**at | ' ') == (*word | ' ') && !strncasecmp(*at, word, strlen(word));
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

/* Takes am, a.m. or a. m., or the same with a p. */
static bool take_half_day(const char **at, bool *afternoon)
{
    const char *next = *at;
    *afternoon = take(&next, "p");
    if (!*afternoon && !take(&next, "a"))
        return false;
    skip(&next, ".");
    if (!take(&next, "m"))
        return false;
    take(&next, ".");
    *at = next;
    return true;
}

static bool take_clock(const char **at, struct civil_time *time)
{
    if (!take_number(at, 2, &time->hour))
        return false;
    bool has_minute = take(at, ".") || take(at, ":") || take(at, "h");
    if (has_minute && (take_number(at, 2, &time->minute) != 2 ||
                       (take(at, ":") && take_number(at, 2, &time->second) != 2)))
        return false;
    if (has_minute && (take(at, ".") || take(at, ",")))
        for (int weight = 100; isdigit((unsigned char)**at); weight /= 10)
            time->millisecond += (*(*at)++ - '0') * weight;
    skip(at, "");
    bool afternoon;
    if (!take_half_day(at, &afternoon)) {
        if (!take(at, "uhr"))
            take(at, "h");
        return has_minute;
    }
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
    time->has_offset = time->offset_is_local = true;
    time->offset_ms = (hours * 60L + minutes) * (west ? -MINUTE_MS : MINUTE_MS);
    time->ms -= time->offset_ms;
    return true;
}

/* A number of days with `digits` before its mark. That is what a spreadsheet saves for a date, or a
 * time of day, in a cell of no format. */
static bool read_days(const char *text, size_t digits, int64_t *ms)
{
    if (strspn(text, DIGITS) != digits || (text[digits] != '.' && text[digits] != ','))
        return false;
    const char *fraction = text + digits + 1;
    size_t decimals = strspn(fraction, DIGITS);
    if (!decimals || fraction[decimals])
        return false;
    auto_free char *number = memory_format("%.*s.%s", (int)digits, text, fraction);
    int64_t seconds = llround(strtod(number, NULL) * 86400);
    *ms = seconds * SECOND_MS;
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

/* The same, with the full-width forms that East Asian keyboards type as their plain ones. */
static bool copy_narrow(struct bytes cell, char text[CELL_LIMIT])
{
    if (!copy_cell(cell, text))
        return false;
    char *out = text;
    for (const char *at = text; *at; at++) {
        const char *last = at;
        bool is_wide = take(&last, "\xef\xbc") && (unsigned char)*last > 0x80;
        at = is_wide ? last : at;
        *out++ = (char)((unsigned char)*at - (is_wide ? 0x60 : 0));
    }
    *out = '\0';
    return true;
}

/* A wall time still needs room for its zone's offset. */
static bool is_in_range(const struct cell_time *time)
{
    int64_t room = time->has_offset ? 0 : DAY_MS;
    return time->ms >= INSTANT_MIN + room && time->ms <= INSTANT_MAX - room;
}

bool cell_read_time(struct bytes cell, enum date_order order, struct cell_time *out)
{
    char text[CELL_LIMIT];
    *out = (struct cell_time){0};
    if (!copy_narrow(cell, text))
        return false;
    if (read_days(text, SERIAL_DIGITS, &out->ms)) {
        out->ms -= DAYS_FROM_SERIAL_TO_1970 * DAY_MS;
        return true;
    }
    const char *at = text;
    struct civil_time civil = {0};
    if (!take_date(&at, order, &civil) || isdigit((unsigned char)*at))
        return false;
    skip(&at, "Tt,");
    take(&at, "at ");
    return take_clock(&at, &civil) && instant_from_civil(&civil, &out->ms) &&
           take_offset(&at, out) && !*at && is_in_range(out);
}

static bool read_day(struct bytes cell, enum date_order order, int64_t *midnight)
{
    char text[CELL_LIMIT];
    struct cell_time whole;
    if (cell_read_time(cell, order, &whole)) {
        *midnight = whole.ms + whole.offset_ms;
        return *midnight % DAY_MS == 0;
    }
    if (!copy_narrow(cell, text))
        return false;
    if (cell.size == SERIAL_DIGITS && strspn(text, DIGITS) == SERIAL_DIGITS) {
        *midnight = (strtol(text, NULL, 10) - DAYS_FROM_SERIAL_TO_1970) * DAY_MS;
        return true;
    }
    const char *at = text;
    struct civil_time civil = {0};
    return take_date(&at, order, &civil) && !*at && instant_from_civil(&civil, midnight);
}

bool cell_read_day_and_clock(struct bytes day, struct bytes clock, enum date_order order,
                             struct cell_time *out)
{
    char text[CELL_LIMIT];
    int64_t midnight;
    *out = (struct cell_time){0};
    if (!copy_narrow(clock, text) || !read_day(day, order, &midnight))
        return false;
    const char *at = text;
    struct civil_time civil = {1970, 1, 1};
    bool is_fraction = *text == '0' && read_days(text, 1, &out->ms);
    if (!is_fraction && !(take_clock(&at, &civil) && instant_from_civil(&civil, &out->ms) &&
                          take_offset(&at, out) && !*at))
        return false;
    out->ms += midnight;
    return is_in_range(out);
}

bool cell_read_offset(struct bytes cell, int64_t *offset_ms)
{
    char text[CELL_LIMIT];
    const char *at = text;
    struct cell_time time = {0};
    if (!copy_narrow(cell, text) || !take_offset(&at, &time) || *at || !time.has_offset)
        return false;
    *offset_ms = time.offset_ms;
    return true;
}

bool cell_swap_order(int64_t ms, int64_t *out)
{
    int64_t clock = (ms % DAY_MS + DAY_MS) % DAY_MS;
    time_t seconds = (ms - clock) / SECOND_MS;
    struct tm day;
    if (!gmtime_r(&seconds, &day) || day.tm_mday == day.tm_mon + 1 ||
        !instant_from_civil(&(struct civil_time){day.tm_year + 1900, day.tm_mday, day.tm_mon + 1},
                            out))
        return false;
    *out += clock;
    return true;
}

int64_t cell_minute(int64_t ms)
{
    return ms - (ms % MINUTE_MS + MINUTE_MS) % MINUTE_MS;
}

/* Takes out the spaces of 1 234 567 and the apostrophes of 1'234, and makes a minus sign plain. */
static void plain_number(char *text)
{
    char *out = text;
    const char *at = text;
    if (take(&at, "\xe2\x88\x92"))
        *out++ = '-';
    for (size_t digits = 0; *at;) {
        const char *next = at;
        skip(&next, "'");
        if (next > at && digits >= 1 && digits <= 3 && strspn(next, DIGITS) == 3) {
            at = next;
            digits = 0;
        }
        digits = isdigit((unsigned char)*at) ? digits + 1 : 0;
        *out++ = *at++;
    }
    *out = '\0';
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

/* Parts of a tablet. Any other pair, such as 5/10, is the strengths of two substances. */
static const struct {
    const char *text;
    double value;
} fractions[] = {{"1/2", 0.5}, {"1/4", 0.25}, {"3/4", 0.75}, {"½", 0.5},
                 {"¼", 0.25},  {"¾", 0.75},   {"1½", 1.5},   {"1 1/2", 1.5}};

static bool read_fraction(const char *text, double *out)
{
    for (size_t i = 0; i < COUNT(fractions); i++) {
        if (!strcmp(text, fractions[i].text)) {
            *out = fractions[i].value;
            return true;
        }
    }
    return false;
}

static bool starts_unit(const char *at)
{
    bool is_exponent = strchr("eE", *at) && at[1] && strchr(DIGITS "+-", at[1]);
    return (isalpha((unsigned char)*at) && !is_exponent) || *at == '%' || take(&at, "µ") ||
           take(&at, "°") || ((unsigned char)*at >= 0xc3 && !strchr("\xe2\xef", *at));
}

struct bytes cell_take_unit(struct bytes *cell)
{
    char text[CELL_LIMIT];
    if (!copy_cell(*cell, text))
        return NO_BYTES;
    size_t at = 0;
    while (text[at] && !starts_unit(text + at))
        at++;
    struct bytes number = text_trim((struct bytes){cell->data, at});
    /* Both 2 x 500 mg and 2 500 mg may be two tablets. */
    if (!text[at] || !number.size || strpbrk(text + at, DIGITS) ||
        (memchr(number.data, ' ', number.size) && !memchr(number.data, '/', number.size)))
        return NO_BYTES;
    struct bytes unit = {cell->data + at, cell->size - at};
    *cell = number;
    return unit;
}

enum number_verdict cell_read_number(struct bytes cell, unsigned marks, double *out, unsigned *used)
{
    char text[CELL_LIMIT];
    *used = 0;
    if (!copy_narrow(cell, text))
        return NUMBER_MALFORMED;
    if (read_fraction(text, out))
        return NUMBER_OK;
    plain_number(text);
    if (text[strspn(text, DIGITS ".,eE+-")])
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
        bool is_open = may_group && !(marks & own);
        if (is_open && !(marks & MARK_IS_PROVEN))
            return NUMBER_AMBIGUOUS;
        if (is_open || (mark - text <= 3 && strchr(mark + 1, *mark))) {
            if (!ungroup(text, *mark))
                return NUMBER_MALFORMED;
        } else {
            *used = own;
            *mark = '.';
        }
    }
    char *end;
    *out = strtod(text, &end);
    return *end || !isfinite(*out) ? NUMBER_MALFORMED : NUMBER_OK;
}
