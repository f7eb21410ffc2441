/* Requests that wait for their account to change: long polls of the feed, and event streams.
 *
 * A door reads the account as for any request, and leaves a `wish` beside its reply. The request is
 * then parked, holding no worker, and goes through its door again when the account has changed. All
 * but the wish belongs to the event loop's thread. */
#pragma once

#include "api/push/lookout.h"
#include "server/loop_queue.h"

struct request;
struct server;

/* Zero-initialised sends the reply and ends the request. */
struct wish {
    bool waits;
    bool is_stream;    /* The reply is sent meanwhile. Otherwise only if nothing changes in time. */
    int64_t counter;   /* The account's, as the reply shows it. */
    int64_t period_ms; /* Of the whole wait, or between a stream's pings. 0 for no pings. */
};

struct waiter {
    struct wish wish;
    struct watch watch;
    LIST_ENTRY(waiter) link;
    /* Set with its place. It must be called once the request is over. */
    void (*leave)(struct request *request);
    /* Set by a stream. Gives it something to send when it has been silent for its period. */
    void (*break_silence)(struct request *request);
    struct holder *holder; /* NULL until it has a place. */
    int64_t seen;          /* The counter of its last wish. */
    int64_t due;
    int64_t parked_at_us;
    int64_t waited_us;
    bool is_parked;
    bool is_rereading;
    bool has_followers; /* Others would read the same, and wait for its reply instead. */
    bool is_streaming;  /* Its head has been sent. */
    size_t streamed;    /* Of the reply's body. */
    bool probed;
};

struct waiting {
    struct loop_task looked; /* First, so that a pointer to it is one to the whole. */
    struct server *server;
    struct lookout *lookout;
    LIST_HEAD(, waiter) waiters;
    size_t count;
    size_t limit;
    void *holders;   /* A tree of the tokens that have places. */
    void *rereading; /* A tree of waiters, by what they read. */
    int64_t review_due;
    int64_t roll_call_due;
};

/* No request may be left at the stop. */
void waiting_start(struct waiting *waiting, struct server *server);
void waiting_stop(struct waiting *waiting);

/* When waiting_advance next has something to do, by monotonic_ms. */
int64_t waiting_due(const struct waiting *waiting);
void waiting_advance(struct waiting *waiting);

/* For a suspended request whose door has answered. Resumes it, now or later. */
void waiting_take_answer(struct request *request);

/* For a suspended stream that has nothing left to send. */
void waiting_park(struct request *request);

/* Ends the waits of a token whose revocation has been committed. */
void waiting_revoke(struct waiting *waiting, const struct digest *hash);
