/* Learns which accounts have changed and which tokens have gone, by asking the database about all
 * of them at once, again and again. LISTEN would not do: it does not pass a pooler.
 *
 * One thread at a time has a poller and its watches. The asking is done by a worker, on a copy. */
#pragma once

#include "call/principal.h"

#include <sys/queue.h>

struct poller;
struct lane;

/* The owner sets the first three, and reads the next five. */
struct watch {
    struct digest account;
    struct digest token; /* Its hash. */
    const struct sign_in *sign_in;

    int64_t counter; /* The account's. Its token was good a moment before this was read. */
    bool is_revoked;
    bool has_lost_grant;
    bool has_other_grant; /* A carer's grant has been replaced or removed. */
    bool is_blind;        /* The database has not answered for some seconds. */

    LIST_ENTRY(watch) link;
    uint64_t first_poll;
    int64_t heard_at;
    int64_t token_due;
};

/* The worker calls `on_polled`, after which the owner must call poller_collect. */
struct poller *poller_new(struct lane *lane, void (*on_polled)(void *context), void *context);
void poller_free(struct poller *poller);

void poller_add(struct poller *poller, struct watch *watch);
void poller_remove(struct watch *watch);

/* Sets a counter that the owner has just read, which no earlier poll may then replace. */
void poller_set_counter(struct poller *poller, struct watch *watch, int64_t counter);

/* When poller_advance will next start a poll, by monotonic_ms. INT64_MAX if that is not known. */
int64_t poller_due(const struct poller *poller);
void poller_advance(struct poller *poller);

/* Brings the watches up to date from the poll that has ended. */
void poller_collect(struct poller *poller);
