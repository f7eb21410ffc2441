/* What `semel run` tells its user. It goes to stderr, which cron mails, so success is silent. */
#pragma once

#include "cli/run/runner.h"

/* Prints one line, and returns `status`. */
int advice_say(int status, const char *format, ...) PRINTF(2);

/* The caller frees these. The first says what to do about a call that failed, and the second what
 * becomes of a claim that is left unfinished. */
char *advice_on_answer(const struct runner *runner, const struct remote_answer *answer);
char *advice_on_lapse(const struct runner *runner);
