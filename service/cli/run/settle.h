/* What the end of the command means for its claims: a result, a free key, or a lapse. */
#pragma once

#include "cli/run/runner.h"

/* Tells Semel, and returns the wrapper's exit status. `renewal_failure` may be NULL. */
int settle(struct runner *runner, struct report report, const char *renewal_failure);

/* Instead, when the check has found that an earlier attempt took effect. */
int settle_as_done(struct runner *runner);

/* Or when it cannot tell whether an attempt that the database has forgotten did. */
int settle_as_unknown(struct runner *runner);
