#include "api/rest/token_cache.h"

#include "access/subject.h"
#include "access/token.h"
#include "base/instant.h"
#include "server/http.h"
#include "store/rollback.h"

#include <search.h>

enum {
    TRUSTED_MS = 4000, /* So a revocation reaches every replica within 5 s. */
    REFRESH_MS = 2000, /* A busy token is looked up again before anyone has to wait for it. */
    IDLE_MS = 300000,
    TIDY_MS = 1000,
};

struct lookup_result {
    struct buffer principal; /* Only its principal_bytes, since there may be many tokens. */
    const struct problem *problem;
    int64_t started_at;
    unsigned revocations;
    int64_t recovered_us; /* A later recovery may have lost the token. */
};

struct cached_token {
    struct digest hash; /* First, so that a token can be looked up by a pointer to its hash. */
    LIST_ENTRY(cached_token) link;
    struct token_cache *cache;
    struct lookup_result known;
    unsigned revocations; /* Rises when this replica revokes it, which outdates earlier lookups. */
    int64_t used_at;
    struct allowances *allowances; /* NULL while it has no limit. */
    struct token_check *waiting;

    /* Of one who has signed in, who has an entry for each account that they act on. */
    struct buffer jwt;
    char *actor;
    struct digest accounts[2]; /* Their own and that one, once they are known. */

    /* While `looking` is set, a worker may be filling in `found`. */
    bool looking;
    struct job job;
    struct lookup_result found;
};

static void forget(struct cached_token *token)
{
    tdelete(token, &token->cache->by_hash, digest_compare);
    LIST_REMOVE(token, link);
    allowances_release(token->allowances);
    buffer_free(&token->known.principal);
    buffer_free(&token->jwt);
    free(token->actor);
    free(token);
}

/* A token that is not cached needs nothing: its next lookup starts after the commit. */
void token_cache_revoke(struct token_cache *cache, const struct digest *hash)
{
    pthread_mutex_lock(&cache->lock);
    struct cached_token **node = tfind(hash, &cache->by_hash, digest_compare);
    if (node)
        (*node)->revocations++;
    for (struct cached_token *token = LIST_FIRST(&cache->tokens); cache->service->issuer && token;
         token = LIST_NEXT(token, link))
        token->revocations +=
            token->jwt.size && (token->looking || !digest_compare(hash, &token->accounts[0]) ||
                                !digest_compare(hash, &token->accounts[1]));
    pthread_mutex_unlock(&cache->lock);
}

static bool was_valid(const struct cached_token *token)
{
    return !token->known.problem && token->known.revocations == token->revocations &&
           token->known.recovered_us == rollback_last_recovery(token->cache->service->pool);
}

const struct problem *token_expiry_problem(const struct principal *principal)
{
    static const struct problem expired = {"unauthorized", 401, false, "This token has expired."};
    if (!principal_has_expired(principal))
        return NULL;
    return principal->sign_in.ends_with_grant ? &problem_foreign_actor : &expired;
}

static struct cached_token *find(struct token_cache *cache, const struct digest *hash);

static void admit(struct cached_token *token, struct token_check *check)
{
    struct exchange *exchange = check->exchange;
    int64_t rate = token->cache->service->settings->rate_limit;
    token->used_at = monotonic_ms();
    memcpy(&exchange->principal, token->known.principal.data, token->known.principal.size);
    check->problem = token_expiry_problem(&exchange->principal);
    if (check->problem || !rate || !*exchange->principal.actor)
        return;
    /* All tokens of a subject draw on one entry, under its account, or a refresh would refill it.
     */
    if (exchange->principal.sign_in.is_present) {
        token = find(token->cache, &exchange->principal.sign_in.account);
        token->used_at = monotonic_ms();
    }
    if (!token->allowances)
        token->allowances = allowances_new(rate);
    exchange->rate_use.allowances = allowances_share(token->allowances);
    if (check->finishes_claims ? allowances_are_used_up(token->allowances)
                               : !rate_use_draw(&exchange->rate_use, ALLOWANCE_ORDINARY))
        check->problem = &problem_rate_limited;
}

static void start_lookup(struct cached_token *token)
{
    if (token->looking)
        return;
    token->looking = true;
    token->found =
        (struct lookup_result){.started_at = monotonic_ms(), .revocations = token->revocations};
    /* The requests that wait for a lookup are no more than the connections, so none is refused. */
    lane_defer(token->cache->service->lanes[LANE_CONTROL], &token->job, 0);
}

static void take_found(struct cached_token *token)
{
    const struct lookup_result *found = &token->found;
    token->looking = false;
    if (!found->problem || found->problem->status != problem_unavailable.status) {
        buffer_free(&token->known.principal);
        token->known = *found;
    }

    struct token_check *check = token->waiting;
    token->waiting = NULL;
    for (struct token_check *next; check; check = next) {
        next = check->next;
        /* It came after a revocation that this lookup may have missed. */
        if (!found->problem && check->revocations > found->revocations) {
            check->next = token->waiting;
            token->waiting = check;
            continue;
        }
        if (!found->problem || (check->survives_outage && was_valid(token)))
            admit(token, check);
        else
            check->problem = found->problem;
        check->on_checked(check);
    }
    if (token->waiting)
        start_lookup(token);
    else if (token->known.problem)
        forget(token);
}

static void look_up(struct job *job, struct db *db)
{
    struct cached_token *token = OWNER_OF(job, struct cached_token, job);
    static const struct problem *const problems[] = {
        [TOKEN_FOUND] = NULL,
        [TOKEN_ABSENT] = &problem_unauthorized,
        [TOKEN_SEALED] = &problem_unseal_failed,
        [TOKEN_UNKNOWN] = &problem_unavailable,
    };
    struct token_cache *cache = token->cache;
    const struct service *service = cache->service;
    struct principal principal;
    db_accept_rollback(db); /* Or no alert could be raised about it. */
    token->found.problem = token->jwt.size
                               ? subject_find(db, service, buffer_bytes(&token->jwt), token->actor,
                                              token->found.started_at * 1000, &principal)
                               : problems[token_find(db, service->vault, &token->hash, &principal)];
    if (token->found.problem == &jwt_pending && !service->draining) {
        lane_defer(service->lanes[LANE_CONTROL], job, JWT_PAUSE_MS);
        return;
    }
    token->found.recovered_us = db_state(db)->recovered_us;
    if (!token->found.problem)
        buffer_add(&token->found.principal, principal_bytes(&principal));
    pthread_mutex_lock(&cache->lock);
    if (!token->found.problem && token->jwt.size) {
        token->accounts[0] = principal.sign_in.account;
        token->accounts[1] = vault_hash_account(service->vault, principal.tenant, principal.actor);
    }
    take_found(token);
    pthread_mutex_unlock(&cache->lock);
}

static struct cached_token *find(struct token_cache *cache, const struct digest *hash)
{
    struct cached_token **node = tfind(hash, &cache->by_hash, digest_compare);
    if (node)
        return *node;
    struct cached_token *token = memory_new(sizeof *token);
    *token =
        (struct cached_token){*hash, .cache = cache, .known = {.problem = &problem_unauthorized},
                              .job = {.run = look_up}};
    memory_require(tsearch(token, &cache->by_hash, digest_compare) != NULL);
    LIST_INSERT_HEAD(&cache->tokens, token, link);
    return token;
}

static void forget_unused_since(struct token_cache *cache, int64_t since)
{
    for (struct cached_token *token = LIST_FIRST(&cache->tokens), *next; token; token = next) {
        next = LIST_NEXT(token, link);
        if (!token->looking && token->used_at < since)
            forget(token);
    }
}

bool token_cache_check(struct token_cache *cache, struct token_check *check)
{
    struct bytes secret = token_from_header(check->exchange->headers[HEADER_AUTHORIZATION]);
    if (!secret.data) {
        check->problem = &problem_unauthorized;
        return true;
    }
    bool is_jwt = cache->service->issuer && jwt_is_one(secret);
    const char *actor = is_jwt ? check->exchange->headers[HEADER_ACTOR] : NULL;
    struct digest hash = token_hash(secret);
    if (actor)
        hash = crypto_hmac(hash.bytes, bytes_from(actor));
    pthread_mutex_lock(&cache->lock);
    int64_t now = monotonic_ms();
    if (now >= cache->tidy_at) {
        cache->tidy_at = now + TIDY_MS;
        forget_unused_since(cache, now - IDLE_MS);
    }
    struct cached_token *token = find(cache, &hash);
    if (is_jwt && !token->jwt.size) {
        buffer_add(&token->jwt, secret);
        token->actor = actor ? memory_text(actor, strlen(actor)) : NULL;
    }
    int64_t age = now - token->known.started_at;
    check->revocations = token->revocations;
    bool trusted = was_valid(token) && age < TRUSTED_MS;
    if (!trusted || age >= REFRESH_MS)
        start_lookup(token);
    if (trusted) {
        admit(token, check);
    } else {
        check->next = token->waiting;
        token->waiting = check;
    }
    pthread_mutex_unlock(&cache->lock);
    return trusted;
}

void token_cache_free(struct token_cache *cache)
{
    forget_unused_since(cache, INT64_MAX);
}
