/* What the gateway knows of a server's tools, from its answers to tools/list. Any thread may call.
 */
#pragma once

#include "base/json.h"

#include <pthread.h>

/* Zero-initialised but for the first two. */
struct catalog {
    pthread_mutex_t lock;
    const char *passed; /* Names with commas, or NULL. */
    json_t *tools;
};

/* Zero-initialised is a tool of which nothing is known, and which is therefore guarded. */
struct known_tool {
    bool is_fresh; /* Otherwise the server should be asked again. */
    bool passes;
    bool owns_key; /* Its own schema has `idempotencyKey`. */
    bool owns_confirmation;
};

struct known_tool catalog_find(struct catalog *catalog, const char *name);

/* Notes the tools of a result, and adds it to `out` with the gateway's two arguments in the schemas
 * of those that are guarded. */
void catalog_learn(struct catalog *catalog, struct bytes result, struct buffer *out);

void catalog_forget(struct catalog *catalog);
