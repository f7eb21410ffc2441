#include "idempotency/claim.h"

struct situation {
    const struct claim_request *request;
    struct claim_entry entry;
    int64_t now;
    int64_t next_fence;
    bool claimed;
    bool leased;    /* Claimed, and the lease is live. */
    bool own_token; /* The caller's token is the entry's. */
};

static bool both_present(const struct optional_digest *left, const struct optional_digest *right)
{
    return left->present && right->present;
}

static struct decision answer(const struct situation *at, enum verdict verdict)
{
    bool shows_payload = verdict == VERDICT_REPLAY || verdict == VERDICT_CLAIMED ||
                         verdict == VERDICT_OUTCOME_UNKNOWN;
    return (struct decision){verdict, false, shows_payload ? PAYLOAD_STORED : PAYLOAD_NONE,
                             at->entry};
}

static struct decision change(const struct situation *at, enum verdict verdict,
                              struct claim_entry entry)
{
    if (!entry.fingerprint.present)
        entry.fingerprint = at->request->fingerprint;
    enum payload_source kept = at->claimed ? PAYLOAD_STORED : PAYLOAD_NONE;
    return (struct decision){verdict, true, at->request->payload.data ? PAYLOAD_GIVEN : kept,
                             entry};
}

static struct decision lease(const struct situation *at, enum verdict verdict,
                             struct claim_entry entry)
{
    if (at->request->lease_ms)
        entry.lease_ms = at->request->lease_ms;
    entry.state_at = at->now + entry.lease_ms;
    entry.expires_at =
        entry.state == ENTRY_CLAIMED_HOLD ? INT64_MAX : entry.state_at + entry.ttl_ms;
    return change(at, verdict, entry);
}

/* The row stays until the next sweep, to remember the fence. */
static struct decision vacate(const struct situation *at, enum verdict verdict)
{
    return (struct decision){
        verdict, true, PAYLOAD_NONE, {.fence = at->entry.fence, .expires_at = at->now}};
}

/* What stands in the way of a new claim, or VERDICT_ABSENT if nothing does. */
static enum verdict obstacle(const struct situation *at)
{
    if (at->entry.state == ENTRY_COMPLETED)
        return VERDICT_REPLAY;
    if (at->leased)
        return VERDICT_IN_PROGRESS;
    return at->entry.state == ENTRY_CLAIMED_HOLD ? VERDICT_OUTCOME_UNKNOWN : VERDICT_ABSENT;
}

static struct decision decide_claim(const struct situation *at)
{
    bool refence = at->claimed && at->own_token && at->request->needs_new_fence;
    if (at->leased && at->own_token && !refence)
        return answer(at, VERDICT_CLAIMED);
    if (obstacle(at) != VERDICT_ABSENT && !refence)
        return answer(at, obstacle(at));

    struct claim_entry entry = at->entry;
    if (!at->claimed) {
        entry.state = at->request->hold ? ENTRY_CLAIMED_HOLD : ENTRY_CLAIMED;
        entry.ttl_ms = at->request->ttl_ms;
    }
    entry.fence = at->next_fence;
    entry.claim = at->request->token;
    entry.lease_ms = DEFAULT_LEASE_MS;
    return lease(at, VERDICT_CLAIMED, entry);
}

static struct decision decide_put(const struct situation *at)
{
    if (at->request->token.present && !at->own_token)
        return answer(at, VERDICT_CLAIM_LOST);
    if (at->entry.state == ENTRY_COMPLETED)
        return answer(at, VERDICT_REPLAY);
    if (at->leased && !at->own_token)
        return answer(at, VERDICT_IN_PROGRESS);

    struct claim_entry entry = at->entry;
    if (!at->claimed)
        entry.ttl_ms = at->request->ttl_ms;
    if (!at->own_token)
        entry.fence = at->next_fence;
    entry.state = ENTRY_COMPLETED;
    entry.claim = at->request->token;
    entry.state_at = at->now;
    entry.expires_at = at->now + entry.ttl_ms;
    return change(at, VERDICT_STORED, entry);
}

static struct decision decide_invalidate(const struct situation *at)
{
    if (at->entry.state == ENTRY_VACANT ||
        (at->request->fence && at->request->fence != at->entry.fence))
        return answer(at, VERDICT_UNTOUCHED);
    return vacate(at, VERDICT_INVALIDATED);
}

struct decision claim_decide(struct claim_entry stored, const struct claim_request *request,
                             int64_t now_us)
{
    struct situation at = {.request = request, .now = now_us / 1000};
    if (stored.state != ENTRY_VACANT && stored.expires_at > at.now)
        at.entry = stored;
    at.next_fence = now_us > stored.fence ? now_us : stored.fence + 1;
    at.claimed = at.entry.state == ENTRY_CLAIMED || at.entry.state == ENTRY_CLAIMED_HOLD;
    at.leased = at.claimed && at.entry.state_at > at.now;
    at.own_token = both_present(&at.entry.claim, &request->token) &&
                   !digest_compare(&at.entry.claim.value, &request->token.value);
    if (both_present(&at.entry.fingerprint, &request->fingerprint) &&
        digest_compare(&at.entry.fingerprint.value, &request->fingerprint.value))
        return answer(&at, VERDICT_KEY_REUSE);

    bool holder = at.claimed && at.own_token;
    switch (request->op) {
    case OP_CLAIM:
        return decide_claim(&at);
    case OP_PUT:
        return decide_put(&at);
    case OP_HEARTBEAT:
        return holder ? lease(&at, VERDICT_RENEWED, at.entry) : answer(&at, VERDICT_CLAIM_LOST);
    case OP_RELEASE:
        return holder ? vacate(&at, VERDICT_RELEASED) : answer(&at, VERDICT_UNTOUCHED);
    case OP_INVALIDATE:
        return decide_invalidate(&at);
    default:
        return answer(&at, obstacle(&at));
    }
}
