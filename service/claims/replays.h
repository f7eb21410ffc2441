/* Counts replays in memory, and stores the counts a few seconds later. No replay waits for that: a
 * count that finds the table full is lost, and so are those of a failed write. */
#pragma once

#include "vault/crypto.h"
#include "workers/lane.h"

struct replays;

struct replays *replays_new(struct lane *lane);

/* Has the counts stored now, for a replica that is stopping. Free it once the lane has stopped. */
void replays_flush(struct replays *replays);
void replays_free(struct replays *replays);

/* Any thread may call. */
void replays_count(struct replays *replays, const struct digest *key, int64_t fence, int64_t now);
