/* `--check`: asks the outside system whether an earlier attempt took effect. */
#pragma once

#include "cli/run/runner.h"

enum check_says {
    CHECK_DONE,
    CHECK_NOT_DONE,
    CHECK_CANNOT_TELL, /* Also if it crashes, is too slow, or a signal ends the wrapper. */
};

/* It has a lease to answer, and 10 s at least. All that it prints goes to stderr. */
enum check_says check_ask(struct runner *runner, int64_t attempt, int64_t fence);
