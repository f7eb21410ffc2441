/* The fast path. Calls that are waiting share one read, and those that write share one commit.
 * A claim that waits for a held key is read again now and then, and holds nothing in between. */
#pragma once

#include "claims/envelope.h"
#include "workers/lane.h"

struct batcher {
    struct vault *vault;
    const struct settings *settings;
    struct lane *together;
    struct lane *alone; /* For the calls of a failed batch, so that only the culprit suffers. */
};

/* The caller fills in `attempt` and the members up to `done`, and owns the ticket. */
struct ticket {
    struct job job;
    struct attempt attempt;
    int64_t wait_ms;
    bool (*abandoned)(struct ticket *ticket); /* Whether to stop waiting. */
    void (*on_decision)(
        struct ticket *ticket); /* Optional. May overrule it before it is written. */
    void (*done)(struct ticket *ticket);

    struct batcher *batcher;
    int64_t submitted_at;
    int64_t contended_at;
};

struct batcher *batcher_start(const struct settings *settings, struct vault *vault,
                              struct pool *pool);
void batcher_stop(struct batcher *batcher);

/* Calls each ticket's `done` exactly once, on any thread, when its attempt has a verdict. */
void batcher_submit_all(struct batcher *batcher, struct ticket **tickets, size_t count);
