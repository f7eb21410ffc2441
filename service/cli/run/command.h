/* The flags of `semel run`. They end at `--`. None is read
 * from a variable: the command inherits those, and SEMEL_TTL_MS is the service's own. */
#pragma once

#include <stdio.h>

#define RUN_NOTES                                                                              \
    "Later callers print its output and exit with its status. It needs SEMEL_URL and\n"        \
    "SEMEL_TOKEN, or a running `semel dev`. The command gets SEMEL_FENCE and SEMEL_ATTEMPT.\n" \
    "Semel's own failures exit with 125 if the command was not started, and 124 if it was."

void run_describe(FILE *out);
int command_run(int count, char **arguments);
