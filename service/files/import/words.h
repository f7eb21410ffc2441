/* The words in which people say whether a dose was taken, and when. */
#pragma once

#include "files/import/layout.h"

/* Such as `given` and `refused`. Each list ends with an empty element. */
extern const struct word words_of_status[];

/* Yes as taken, and no as missed. */
extern const struct word words_of_tick[];

enum half_day {
    HALF_UNKNOWN,
    HALF_AM,
    HALF_PM,
};

/* Of a word such as `PM` or `evening`. Noon and night lie in both, so the clock's hour decides. */
enum half_day words_half_day(struct bytes cell, int64_t hour);
