/* Learns which accounts have changed and which tokens have gone, by asking the database about all
 * of them at once, again and again. LISTEN would not do: it does not pass a pooler, and replicas of
 * 0.1.0 notify nobody.
 *
 * One thread owns a lookout and its watches. The asking is done by a worker, on a copy. */
#pragma once

#include "vault/crypto.h"

#include <sys/queue.h>

struct lookout;
struct pool;

/* The owner sets the first two, and reads the next three. */
struct watch {
    struct digest account;
    struct digest token; /* Its hash. */

    int64_t counter; /* The account's. Its token was good a moment before this was read. */
    bool is_revoked;
    bool is_blind; /* The database has not answered for some seconds. */

    LIST_ENTRY(watch) link;
    uint64_t first_look;
    int64_t heard_at;
    int64_t token_due;
};

/* The worker calls `on_looked`, after which the owner must call lookout_collect. */
struct lookout *lookout_new(struct pool *pool, void (*on_looked)(void *context), void *context);
void lookout_free(struct lookout *lookout);

void lookout_add(struct lookout *lookout, struct watch *watch);
void lookout_remove(struct watch *watch);

/* Sets a counter that the owner has just read, which no earlier look may then replace. */
void lookout_set_counter(struct lookout *lookout, struct watch *watch, int64_t counter);

/* When lookout_advance will next start a look, by monotonic_ms. INT64_MAX if that is not known. */
int64_t lookout_due(const struct lookout *lookout);
void lookout_advance(struct lookout *lookout);

/* Brings the watches up to date from the look that has ended. */
void lookout_collect(struct lookout *lookout);
