/* Sweeps every minute what expired over an hour ago, so that a forgotten cron keeps no data for
 * ever. */
#pragma once

#include "workers/lane.h"

struct sweeper;

struct sweeper *sweeper_start(struct lane *lane);

/* Ends a sweep that is running. Free it once the lane has stopped. Both take NULL. */
void sweeper_stop(struct sweeper *sweeper);
void sweeper_free(struct sweeper *sweeper);
