#include "files/import/times.h"

#include "files/import/words.h"

#define HOUR_MS (60 * MINUTE_MS)
#define HALF_DAY_MS (12 * HOUR_MS)
#define LARGEST_OFFSET_MS (14 * HOUR_MS)

static bool read_day_and_clock(const struct cells *cells, size_t time, enum date_order order,
                               struct cell_time *out)
{
    const struct layout *layout = cells->layout;
    struct bytes day = cells->of[ROLE_TAKEN_AT + time];
    struct bytes clock = cells->of[ROLE_TAKEN_CLOCK + time];
    if (time && !day.size)
        day = cells->of[ROLE_TAKEN_AT]; /* One date for both clocks. */
    bool is_whole = cell_read_time(cells->of[ROLE_TAKEN_AT + time], order, out);
    bool needs_clock = !is_whole || (layout->day_may_be_midnight && clock.data != day.data &&
                                     (out->ms + out->offset_ms) % DAY_MS == 0);
    if (needs_clock && clock.size &&
        (!time || layout->day_may_be_midnight || cells->of[ROLE_SCHEDULED_FOR].size))
        is_whole = cell_read_day_and_clock(day, clock, order, out);
    out->has_offset |= layout->times_are_utc;
    return is_whole;
}

/* The column wins over the clock's own AM or PM, which a spreadsheet adds to any time. A clock of
 * 24 hours must agree with it. */
static bool apply_half_day(struct bytes cell, struct cell_time *time)
{
    int64_t clock = ((time->ms + time->offset_ms) % DAY_MS + DAY_MS) % DAY_MS;
    enum half_day half = words_half_day(cell, clock / HOUR_MS);
    bool is_afternoon = half == HALF_PM;
    if (clock < HOUR_MS || clock >= HALF_DAY_MS + HOUR_MS)
        return !cell.size || is_afternoon == (clock > HOUR_MS);
    time->half_day_ms = clock % HALF_DAY_MS + (is_afternoon ? HALF_DAY_MS : 0) - clock;
    time->ms += time->half_day_ms;
    return half != HALF_UNKNOWN;
}

bool times_read(const struct cells *cells, size_t time, enum date_order order,
                struct cell_time *out)
{
    if (!read_day_and_clock(cells, time, order, out))
        return false;
    if (!cells->of[ROLE_HALF_DAY].size)
        return true;
    struct cell_time taken;
    if (!time || !times_read(cells, 0, order, &taken))
        return apply_half_day(cells->of[ROLE_HALF_DAY], out);
    /* A dose that is due at 11:30 may be taken at 12:10 PM, so the nearer half counts. */
    struct cell_time other = *out;
    if (apply_half_day(bytes_from("am"), out) && apply_half_day(bytes_from("pm"), &other) &&
        llabs(other.ms - taken.ms) < llabs(out->ms - taken.ms))
        *out = other;
    return true;
}

bool times_clock_has_point(const struct cells *cells)
{
    struct bytes clock = cells->of[ROLE_TAKEN_CLOCK];
    return clock.size >= strlen("8.30") && clock.size <= strlen("18.30") &&
           clock.data[clock.size - 3] == '.' && !bytes_starts_with(clock, "0.");
}

bool times_read_in(const struct file *file, const struct cells *cells, size_t time,
                   struct cell_time *out)
{
    struct bytes clock = cells->of[ROLE_TAKEN_CLOCK + time];
    /* Elsewhere 0.25 is a quarter of a day, as a spreadsheet saves 6:00. */
    if (file->clocks_have_points && clock.size == strlen("0.25") &&
        bytes_starts_with(clock, "0.")) {
        const char typed[] = {'0', ':', clock.data[2], clock.data[3]};
        struct cells mended = *cells;
        mended.of[ROLE_TAKEN_CLOCK + time] = (struct bytes){typed, sizeof typed};
        return times_read(&mended, time, file->date_order, out);
    }
    bool lacks_half_day = !file->is_json && file->table.columns[ROLE_HALF_DAY] != NO_COLUMN &&
                          !cells->of[ROLE_HALF_DAY].size;
    return times_read(cells, time, file->date_order, out) &&
           (!lacks_half_day || apply_half_day(NO_BYTES, out));
}

bool times_shows_taken(const struct cells *cells)
{
    struct bytes shown = cells->of[ROLE_SHOWN_TAKEN];
    return shown.size && !bytes_equal(shown, bytes_from("-"));
}

bool times_read_shown(const struct cells *cells, const struct cell_time *due, struct cell_time *out)
{
    bool is_found = false;
    for (enum date_order order = ORDER_DMY; order <= ORDER_MDY; order++) {
        struct cell_time shown_due;
        struct cell_time shown;
        if (!cell_read_time(cells->of[ROLE_SHOWN_SCHEDULED], order, &shown_due) ||
            llabs(shown_due.ms - due->ms) > LARGEST_OFFSET_MS ||
            !cell_read_time(cells->of[ROLE_SHOWN_TAKEN], order, &shown))
            continue;
        int64_t ms = cell_minute(due->ms) + shown.ms - cell_minute(shown_due.ms);
        if (is_found && ms != out->ms)
            return false;
        *out = *due;
        out->ms = ms;
        is_found = true;
    }
    return is_found;
}
