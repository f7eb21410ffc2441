/* The calls that `semel mcp` makes on Semel, from any thread. */
#pragma once

#include "base/collections.h"
#include "base/json.h"

#include <pthread.h>

/* Zero-initialised but for the first three. */
struct asking {
    pthread_mutex_t lock;
    const char *data_dir;
    const char *actor; /* NULL unless it was named. */
    _Atomic bool token_is_bound;
    struct list remotes; /* Those that are idle. */
};

/* As `ask` of struct mcp_door. Semel is looked for anew until it is found, so a `semel dev` may
 * start later. */
json_t *asking_ask(struct asking *asking, json_t *body);
void asking_free(struct asking *asking);
