/* Requests that wait for their account to change: long polls of the feed, and event streams.
 *
 * A door reads the account as for any request, and leaves a `wait` beside its reply. The request is
 * then parked, holding no worker, and goes through its door again when the account has changed.
 * There is one list for a replica, and any thread may call. */
#pragma once

#include "api/push/poller.h"
#include "call/exchange.h"

#include <pthread.h>

struct request;

/* Zero-initialised sends the reply and ends the request. */
struct wait_plan {
    bool is_wanted;
    bool is_stream;    /* The reply is sent meanwhile. Otherwise only if nothing changes in time. */
    int64_t counter;   /* The account's, as the reply shows it. */
    int64_t period_ms; /* Of the whole wait, or between a stream's pings. 0 for no pings. */
};

struct waiter {
    struct wait_plan wait;
    struct watch watch;
    LIST_ENTRY(waiter) link;
    /* Set by a stream. Gives it something to send when it has been silent for its period. */
    void (*break_silence)(struct request *request);
    struct token_places *places; /* NULL until it has a place. */
    int64_t seen;                /* The counter of its last wait. */
    int64_t due;
    int64_t parked_at_us;
    int64_t waited_us;
    bool is_parked;
    bool is_rereading;
    bool has_followers; /* Others would read the same, and wait for its reply instead. */
    bool is_streaming;  /* Its head has been sent. */
    size_t streamed;    /* Of the reply's body. */
};

struct waiting {
    pthread_mutex_t lock;
    struct service *service;
    struct poller *poller;
    LIST_HEAD(, waiter) waiters;
    atomic_size_t count;
    size_t limit;
    void *tokens;    /* A tree of those that have places. */
    void *rereading; /* A tree of waiters, by what they read. */
    int64_t review_due;
    int64_t sockets_due;
};

void waiting_start(struct waiting *waiting, struct service *service, size_t connections);

/* Once no request is left and the workers have stopped. It need not have started. */
void waiting_free(struct waiting *waiting);

/* When waiting_advance next has something to do, by monotonic_ms. */
int64_t waiting_due(struct waiting *waiting);
void waiting_advance(struct waiting *waiting);

/* The `finish` of a suspended request's exchange. Resumes it, now or later. */
void waiting_take_answer(struct exchange *exchange);

/* For a stream that has nothing left to send, and is being suspended. */
void waiting_park(struct request *request);

/* For any request that is over. */
void waiting_leave(struct request *request);

/* Ends the waits of a token whose revocation has been committed. */
void waiting_revoke(struct waiting *waiting, const struct digest *hash);
