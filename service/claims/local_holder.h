/* A holder inside a replica, for the proxy and for long jobs. It renews its lease by itself, on the
 * claim workers. Any thread may call, and the callbacks come on any, the caller's too. */
#pragma once

#include "claims/batcher.h"
#include "claims/holder.h"

#include <pthread.h>

/* The caller fills in the call's `job.owner`, `abandoned`, and its names, and the
 * callbacks. It owns the struct, and ends with local_holder_finish or local_holder_pause. */
struct local_holder {
    struct claim_call claim; /* First. After a grant only `on_done` may look at it. */
    struct service *service;

    /* For any verdict but a grant, the call has the entry, and one may claim again. */
    void (*on_claimed)(struct local_holder *holder, enum verdict verdict);
    /* Optional. The ending got no answer, and is being tried again. */
    void (*on_delayed)(struct local_holder *holder);
    /* With the ending's last verdict, or VERDICT_UNTOUCHED if none was needed. */
    void (*on_done)(struct local_holder *holder, enum verdict verdict);

    /* Set by the first claim, and by a grant. */
    struct optional_digest token;
    int64_t fence;

    /* Private. */
    struct holder rules;
    struct claim_request ending;
    struct bytes error;
    pthread_mutex_t lock;
    pthread_cond_t came_back;
    int64_t sent_at;
    bool is_out; /* The call is with the lane. */
    bool is_paused;
    bool claim_was_written;
};

/* `request` has the claim's fingerprint, TTL, lease and `hold`. It waits for a held key for
 * `wait_ms`. */
void local_holder_claim(struct local_holder *holder, struct claim_request request, int64_t wait_ms);

/* `ending` is a put, a fail or a release. Its payload and `error`, which is one line, are borrowed
 * until `on_done`. While the replica drains, the patience is its drain time at most. */
void local_holder_finish(struct local_holder *holder, struct claim_request ending,
                         struct bytes error, int64_t patience_ms);

/* For a worker that writes the put in a transaction of its own. The first waits for a renewal that
 * is on its way. */
void local_holder_pause(struct local_holder *holder);
void local_holder_resume(struct local_holder *holder);

void local_holder_free(struct local_holder *holder);
