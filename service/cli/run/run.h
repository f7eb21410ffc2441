/* `semel run`: one caller runs a command, and the others get its output and status. */
#pragma once

#include "cli/run/job.h"

/* Returns the exit status. Call it once, before there is any thread. */
int run_job(const struct job *job);
