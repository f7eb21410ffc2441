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
    struct issuer *issuer; /* NULL unless people sign in. */
    struct grants *grants;
    struct replays *replays;
    struct sweeper *sweeper; /* NULL if it is switched off. */
    struct write_queue *writes;
    struct name_cache *names;
    struct lane *lanes[LANE_COUNT];
    struct upkeep upkeep;
    atomic_bool draining;

    /* May be NULL. A handler that replays a method's results itself says what is wrong with one
     * that a person gives, in a static sentence, or returns NULL. */
    const char *(*check_result)(const struct service *service, const char *tenant,
                                struct bytes method, struct bytes result);
};
