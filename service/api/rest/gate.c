#include "api/rest/gate.h"

#include "access/token.h"
#include "base/instant.h"

#include <search.h>

enum {
    TRUSTED_MS = 4000, /* So a revocation reaches every replica within 5 s. */
    REFRESH_MS = 2000, /* A busy token is looked up again before anyone has to wait for it. */
};

struct lookup_result {
    struct buffer principal; /* Only its principal_bytes, since there may be many tokens. */
    const struct problem *problem;
    int64_t started_at;
    unsigned revocations;
};

struct cached_token {
    struct digest hash; /* First, so that a token can be looked up by a pointer to its hash. */
    LIST_ENTRY(cached_token) link;
    struct gate *gate;
    struct lookup_result known;
    unsigned revocations; /* Rises when this replica revokes it, which outdates earlier lookups. */
    int64_t used_at;
    struct allowances *allowances; /* NULL while it has no limit. */
    struct token_check *waiting;

    /* While `looking` is set, a worker may be filling in `found`. */
    bool looking;
    struct job job;
    struct loop_task task;
    struct lookup_result found;
};

#define TOKEN_OF(pointer, member) \
    ((struct cached_token *)((char *)(pointer)-offsetof(struct cached_token, member)))

static void forget(struct cached_token *token)
{
    tdelete(token, &token->gate->by_hash, digest_compare);
    LIST_REMOVE(token, link);
    allowances_release(token->allowances);
    buffer_free(&token->known.principal);
    free(token);
}

/* A token that is not cached needs nothing: its next lookup starts after the commit. */
void gate_revoke(struct gate *gate, const struct digest *hash)
{
    struct cached_token **node = tfind(hash, &gate->by_hash, digest_compare);
    if (node)
        (*node)->revocations++;
}

static bool was_valid(const struct cached_token *token)
{
    return !token->known.problem && token->known.revocations == token->revocations;
}

const struct problem *gate_check_expiry(const struct principal *principal)
{
    static const struct problem expired = {"unauthorized", 401, false, "This token has expired."};
    return principal_has_expired(principal) ? &expired : NULL;
}

static void admit(struct cached_token *token, struct token_check *check)
{
    struct exchange *exchange = check->exchange;
    int64_t rate = token->gate->service->settings->rate_limit;
    token->used_at = monotonic_ms();
    memcpy(&exchange->principal, token->known.principal.data, token->known.principal.size);
    check->problem = gate_check_expiry(&exchange->principal);
    if (check->problem || !rate || !*exchange->principal.actor)
        return;
    if (!token->allowances)
        token->allowances = allowances_new(rate);
    exchange->toll.allowances = allowances_share(token->allowances);
    if (check->finishes_claims ? allowances_are_used_up(token->allowances)
                               : !toll_pay(&exchange->toll, ALLOWANCE_ORDINARY))
        check->problem = &problem_rate_limited;
}

static void look_up(struct job *job, struct db *db)
{
    struct cached_token *token = TOKEN_OF(job, job);
    static const struct problem *const problems[] = {
        [TOKEN_FOUND] = NULL,
        [TOKEN_ABSENT] = &problem_unauthorized,
        [TOKEN_SEALED] = &problem_unseal_failed,
        [TOKEN_UNKNOWN] = &problem_unavailable,
    };
    struct vault *vault = token->gate->service->vault;
    struct principal principal;
    token->found.problem = problems[token_find(db, vault, &token->hash, &principal)];
    if (!token->found.problem)
        buffer_add(&token->found.principal, principal_bytes(&principal));
    loop_queue_push(token->gate->queue, &token->task);
}

static void start_lookup(struct cached_token *token)
{
    struct gate *gate = token->gate;
    if (token->looking)
        return;
    token->looking = true;
    gate->lookups++;
    token->found =
        (struct lookup_result){.started_at = monotonic_ms(), .revocations = token->revocations};
    if (lane_submit(gate->service->lanes[LANE_CONTROL], &token->job))
        return;
    token->found.problem = &problem_unavailable;
    loop_queue_push(gate->queue, &token->task);
}

static void on_found(struct loop_task *task)
{
    struct cached_token *token = TOKEN_OF(task, task);
    const struct lookup_result *found = &token->found;
    token->looking = false;
    token->gate->lookups--;
    if (found->problem != &problem_unavailable) {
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

static struct cached_token *find(struct gate *gate, struct bytes secret)
{
    struct digest hash = token_hash(secret);
    struct cached_token **node = tfind(&hash, &gate->by_hash, digest_compare);
    if (node)
        return *node;
    struct cached_token *token = memory_new(sizeof *token);
    *token = (struct cached_token){hash, .gate = gate, .known = {.problem = &problem_unauthorized},

                                   .job = {.run = look_up}, .task = {.run = on_found}};
    memory_require(tsearch(token, &gate->by_hash, digest_compare) != NULL);
    LIST_INSERT_HEAD(&gate->tokens, token, link);
    return token;
}

bool gate_check(struct gate *gate, struct token_check *check)
{
    struct bytes secret = token_from_header(check->exchange->headers[HEADER_AUTHORIZATION]);
    if (!secret.data) {
        check->problem = &problem_unauthorized;
        return true;
    }
    struct cached_token *token = find(gate, secret);
    int64_t age = monotonic_ms() - token->known.started_at;
    check->revocations = token->revocations;
    bool trusted = was_valid(token) && age < TRUSTED_MS;
    if (!trusted || age >= REFRESH_MS)
        start_lookup(token);
    if (trusted) {
        admit(token, check);
        return true;
    }
    check->next = token->waiting;
    token->waiting = check;
    return false;
}

void gate_tidy(struct gate *gate, int64_t idle_ms)
{
    int64_t now = monotonic_ms();
    for (struct cached_token *token = LIST_FIRST(&gate->tokens), *next; token; token = next) {
        next = LIST_NEXT(token, link);
        if (!token->looking && now - token->used_at >= idle_ms)
            forget(token);
    }
}
