/* Checks tokens against a short-lived cache, and limits the rate of those bound to an actor. It
 * belongs to the event loop's thread. */
#pragma once

#include "call/exchange.h"
#include "server/loop_queue.h"

#include <sys/queue.h>

/* One request's wait for its token to be accepted or refused. */
struct token_check {
    struct exchange *exchange; /* Its principal and toll are filled in. */
    bool survives_outage;
    bool finishes_claims;
    void (*on_checked)(struct token_check *check);
    const struct problem *problem; /* NULL if it may pass. */

    struct token_check *next;
    unsigned revocations;
};

struct gate {
    struct service *service;
    struct loop_queue *queue;
    void *by_hash;
    LIST_HEAD(, cached_token) tokens;
    size_t lookups;
};

/* True if the check has its answer at once. Otherwise `on_checked` is called later. */
bool gate_check(struct gate *gate, struct token_check *check);

/* The refusal for a token whose time has run out, or NULL. */
const struct problem *gate_check_expiry(const struct principal *principal);

/* Stops trusting a token whose revocation has been committed. */
void gate_revoke(struct gate *gate, const struct digest *hash);

/* Forgets the tokens that have not been used for that long. */
void gate_tidy(struct gate *gate, int64_t idle_ms);
