/* The fast path. Calls that are waiting share one read, and those that write share one commit.
 * A claim that waits for a held key is read again now and then, and holds nothing in between. */
#pragma once

#include "call/service.h"
#include "claims/envelope.h"

/* Calls each call's `done` exactly once, on any thread, when it has a verdict. */
void batcher_submit_all(struct service *service, struct claim_call **claims, size_t count);

/* The same for a holder's call, which is never refused for want of room. Until its delay is over it
 * can be withdrawn, and `done` is then not called. */
void batcher_defer(struct service *service, struct claim_call *claim, int64_t delay_ms);
bool batcher_withdraw(struct claim_call *claim);
