/* Waiting for one's turn: the claim loop, up to the start of the command. */
#pragma once

#include "cli/run/runner.h"

/* True if the caller holds its claims, freshly renewed, and is to run the command. Otherwise it has
 * replayed the result or said what is wrong, holds nothing, and is to exit with `status`. */
bool turn_await(struct runner *runner, int *status);
