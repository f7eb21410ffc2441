/* Checks tokens against a short-lived cache, and limits the rate of those bound to an actor. There
 * is one for a replica, and any thread may call. */
#pragma once

#include "call/exchange.h"

#include <pthread.h>
#include <sys/queue.h>

/* One request's wait for its token to be accepted or refused. */
struct token_check {
    struct exchange *exchange; /* Its principal and its use of the rate are filled in. */
    bool survives_outage;
    bool finishes_claims;
    void (*on_checked)(struct token_check *check); /* On any thread, with the cache locked. */
    const struct problem *problem;                 /* NULL if it may pass. */

    struct token_check *next;
    unsigned revocations;
};

struct token_cache {
    struct service *service;
    pthread_mutex_t lock;
    void *by_hash;
    LIST_HEAD(, cached_token) tokens;
    int64_t tidy_at;
};

/* True if the check has its answer at once. Otherwise `on_checked` is called. */
bool token_cache_check(struct token_cache *cache, struct token_check *check);

/* The refusal for a token or grant whose time has run out, or NULL. */
const struct problem *token_expiry_problem(const struct principal *principal);

/* Stops trusting a token, or those who have signed in to an account. Call it after the revocation's
 * commit, or a lookup could cache the token again, and before its answer. */
void token_cache_revoke(struct token_cache *cache, const struct digest *hash);

/* Once the workers have stopped. */
void token_cache_free(struct token_cache *cache);
