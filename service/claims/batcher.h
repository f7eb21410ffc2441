/* The fast path. Calls that are waiting share one read, and those that write share one commit.
 * A claim that waits for a held key is read again now and then, and holds nothing in between. */
#pragma once

#include "call/service.h"
#include "claims/envelope.h"

/* The caller fills in `job.owner`, `attempt` and the members up to `done`, and owns the ticket. */
struct ticket {
    struct job job;
    struct attempt attempt;
    int64_t wait_ms;
    bool (*abandoned)(struct ticket *ticket); /* Whether to stop waiting. */
    void (*on_decision)(
        struct ticket *ticket); /* Optional. May overrule it before it is written. */
    void (*done)(struct ticket *ticket);

    struct service *service;
    int64_t submitted_at;
    int64_t contended_at;
};

/* Calls each ticket's `done` exactly once, on any thread, when its attempt has a verdict. */
void batcher_submit_all(struct service *service, struct ticket **tickets, size_t count);

/* The same for a holder's call, which is never refused for want of room. Until its delay is over it
 * can be withdrawn, and `done` is then not called. */
void batcher_defer(struct service *service, struct ticket *ticket, int64_t delay_ms);
bool batcher_withdraw(struct ticket *ticket);
