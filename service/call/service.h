/* What a running replica shares between its requests: settings, keys and workers. */
#pragma once

#include "vault/upkeep.h"
#include "workers/lane.h"

#include <stdatomic.h>

/* Each kind of work has workers of its own, so that a slow kind cannot hold up a quick one. Claims
 * and record writes have theirs inside the batcher and the write queue. */
enum lane_id {
    LANE_RECORDS,
    LANE_BULK, /* Imports, backups, restores and erasures. */
    LANE_SWEEPS,
    LANE_CONTROL, /* Tokens, readiness and metrics. */
    LANE_PARSING, /* Large bodies, which would stall the event loop. */
    LANE_COUNT,
};

struct service {
    const struct settings *settings;
    struct vault *vault;
    struct pool *pool;
    struct batcher *batcher;
    struct write_queue *writes;
    struct name_cache *names;
    struct lane *lanes[LANE_COUNT];
    struct upkeep upkeep;
    atomic_bool draining;

    /* NULL without a proxy. The tenant of its entries, and whether it could replay a result. */
    const char *proxy_tenant;
    bool (*proxy_can_replay)(struct bytes result);
};
