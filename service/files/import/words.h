/* The words in which people say whether a dose was taken. */
#pragma once

#include "files/import/layout.h"

/* Such as `given` and `refused`. Each list ends with an empty element. */
extern const struct word words_of_status[];

/* Yes as taken, and no as missed. */
extern const struct word words_of_tick[];
