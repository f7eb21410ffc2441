#include "base/instant.h"

#include <ctype.h>
#include <time.h>

bool instant_from_civil(const struct civil_time *civil, int64_t *out)
{
    if (civil->year < 1 || civil->year > 9999 || civil->hour > 23 || civil->minute > 59 ||
        civil->second > 60)
        return false;
    struct tm date = {
        .tm_year = civil->year - 1900, .tm_mon = civil->month - 1, .tm_mday = civil->day};
    int64_t midnight = timegm(&date);
    if (date.tm_mon != civil->month - 1 || date.tm_mday != civil->day)
        return false;
    int64_t seconds = midnight + (civil->hour * 60L + civil->minute) * 60 + civil->second;
    *out = seconds * SECOND_MS + civil->millisecond;
    return true;
}

/* In a pattern, 0 stands for any digit. */
static bool fits(const char *at, const char *end, const char *pattern)
{
    for (; *pattern; pattern++, at++)
        if (at == end || (*pattern == '0' ? !isdigit((unsigned char)*at) : *at != *pattern))
            return false;
    return true;
}

static int two_digits(const char *at)
{
    return (at[0] - '0') * 10 + at[1] - '0';
}

static bool read_offset(const char *at, const char *end, int64_t *offset)
{
    if (end - at == 1 && (*at == 'Z' || *at == 'z')) {
        *offset = 0;
        return true;
    }
    if (end - at != 6 || (*at != '+' && *at != '-') || !fits(at + 1, end, "00:00") ||
        two_digits(at + 1) > 23 || two_digits(at + 4) > 59)
        return false;
    *offset =
        (two_digits(at + 1) * 60L + two_digits(at + 4)) * (*at == '-' ? -MINUTE_MS : MINUTE_MS);
    return true;
}

enum instant_verdict instant_parse(struct bytes text, int64_t *out)
{
    if (text.size < 19)
        return INSTANT_MALFORMED;
    const char *at = text.data;
    const char *end = at + text.size;
    if (!fits(at, end, "0000-00-00") || (at[10] != 'T' && at[10] != 't' && at[10] != ' ') ||
        !fits(at + 11, end, "00:00:00"))
        return INSTANT_MALFORMED;
    struct civil_time civil = {
        .year = two_digits(at) * 100 + two_digits(at + 2),
        .month = two_digits(at + 5),
        .day = two_digits(at + 8),
        .hour = two_digits(at + 11),
        .minute = two_digits(at + 14),
        .second = two_digits(at + 17),
    };
    at += 19;
    if (fits(at, end, ".0"))
        for (int weight = 100; fits(++at, end, "0"); weight /= 10)
            civil.millisecond += (*at - '0') * weight;

    int64_t wall;
    int64_t offset;
    if (!instant_from_civil(&civil, &wall))
        return INSTANT_MALFORMED;
    if (at == end)
        return INSTANT_NO_OFFSET;
    if (!read_offset(at, end, &offset) || wall - offset < INSTANT_MIN ||
        wall - offset > INSTANT_MAX)
        return INSTANT_MALFORMED;
    *out = wall - offset;
    return INSTANT_OK;
}

static void put_digits(char *last, int value)
{
    for (; value; value /= 10)
        *last-- = (char)('0' + value % 10);
}

struct instant_text instant_format(int64_t instant)
{
    int64_t millisecond = (instant % SECOND_MS + SECOND_MS) % SECOND_MS;
    time_t seconds = (instant - millisecond) / SECOND_MS;
    struct tm utc;
    gmtime_r(&seconds, &utc);

    struct instant_text out = {"0000-00-00T00:00:00.000Z"};
    put_digits(out.text + 3, (utc.tm_year + 1900) % 10000);
    put_digits(out.text + 6, utc.tm_mon + 1);
    put_digits(out.text + 9, utc.tm_mday);
    put_digits(out.text + 12, utc.tm_hour);
    put_digits(out.text + 15, utc.tm_min);
    put_digits(out.text + 18, utc.tm_sec);
    put_digits(out.text + 22, (int)millisecond);
    return out;
}

static int64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t instant_now(void)
{
    return clock_us(CLOCK_REALTIME) / 1000;
}

int64_t monotonic_us(void)
{
    return clock_us(CLOCK_MONOTONIC);
}

void sleep_us(int64_t duration)
{
    nanosleep(&(struct timespec){duration / 1000000, duration % 1000000 * 1000}, NULL);
}
