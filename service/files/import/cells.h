/* Times and numbers as people and spreadsheets spell them. Nothing here guesses: a spelling that
 * reads two ways is reported as such. */
#pragma once

#include "base/instant.h"

enum date_order {
    ORDER_UNKNOWN = 0,
    ORDER_DMY = 1,
    ORDER_MDY = 2,
};

struct cell_time {
    int64_t ms; /* The instant, or without an offset the wall time as if it were UTC. */
    bool has_offset;
    bool offset_is_local; /* It is written in digits. A Z says nothing of where the person was. */
    int64_t offset_ms;
    int64_t half_day_ms; /* What a column of AM and PM has added to it. */
};

/* False if it is no date with a time of day, in that order of day and month. */
bool cell_read_time(struct bytes cell, enum date_order order, struct cell_time *out);

/* The same from two cells. A spreadsheet may have added midnight to the day. */
bool cell_read_day_and_clock(struct bytes day, struct bytes clock, enum date_order order,
                             struct cell_time *out);

/* Such as +01:00, UTC-5 or Z. */
bool cell_read_offset(struct bytes cell, int64_t *offset_ms);

/* The same time with its day and month swapped. False if that is none, or the same. */
bool cell_swap_order(int64_t ms, int64_t *out);

/* The start of the minute. */
int64_t cell_minute(int64_t ms);

enum decimal_mark {
    MARK_POINT = 1,
    MARK_COMMA = 2,
    MARK_IS_PROVEN = 4, /* Beside one of them: the other one groups thousands. */
};

enum number_verdict {
    NUMBER_OK,
    NUMBER_AMBIGUOUS, /* Such as 1,250, where the mark is not known to be a decimal one. */
    NUMBER_MALFORMED,
};

/* `marks` are those that count as decimal before exactly three digits. `used` gets the decimal mark
 * that the number had, or 0. */
enum number_verdict cell_read_number(struct bytes cell, unsigned marks, double *out,
                                     unsigned *used);

/* Returns the unit of a cell such as `500 mg`, and leaves the number. Absent if it has none. */
struct bytes cell_take_unit(struct bytes *cell);

/* Only letters and digits, folded: the form in which headers and keywords are compared. The caller
 * frees it. */
char *cell_keyword(struct bytes cell);
