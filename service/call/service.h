/* What a running replica shares between its requests: settings, keys and workers. */
#pragma once

#include "vault/upkeep.h"
#include "workers/lane.h"

#include <stdatomic.h>

/* Each kind of work has workers of its own, so that a slow kind cannot hold up a quick one. The
 * pool has a connection for each worker that needs one. */
enum lane_id {
    LANE_RECORDS, /* Writes, reads and lists. */
    LANE_CLAIMS,
    LANE_BULK,    /* Imports, exports, backups, restores, erasures and sweeps. */
    LANE_CONTROL, /* Tokens, readiness, metrics, and looking for changes. */
    LANE_PARSING, /* Large bodies, which would stall an event loop. It needs no connection. */
    LANE_COUNT,
};

struct service {
    const struct settings *settings;
    struct vault *vault;
    struct pool *pool;
    struct write_queue *writes;
    struct name_cache *names;
    struct lane *lanes[LANE_COUNT];
    struct upkeep upkeep;
    atomic_bool draining;

    /* NULL without a proxy. The tenant of its entries, and whether it could replay a result. */
    const char *proxy_tenant;
    bool (*proxy_can_replay)(struct bytes result);
};
