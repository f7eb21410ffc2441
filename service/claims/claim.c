#include "claims/claim.h"

#include <sys/param.h>

const char *const claim_state_names[] = {
    "in_progress", "lapsed", "outcome_unknown", "completed", "absent", "reopened", NULL};

struct situation {
    const struct claim_request *request;
    struct claim_entry entry; /* All zeros if there is none, or it has expired. */
    int64_t now;
    int64_t passed;
    int64_t next_fence;
    enum claim_state state;
    bool claimed;
    bool reopened;
    bool own_token; /* The caller's token is the entry's. */
};

bool claim_is_held_on_lapse(const struct claim_entry *entry)
{
    return entry->state == ENTRY_CLAIMED_HOLD || entry->state == ENTRY_REOPENED_HOLD;
}

bool claim_is_reopened(const struct claim_entry *entry)
{
    return entry->state == ENTRY_REOPENED || entry->state == ENTRY_REOPENED_HOLD;
}

bool claim_has_failed(const struct claim_entry *entry)
{
    return (entry->state == ENTRY_CLAIMED || entry->state == ENTRY_CLAIMED_HOLD) &&
           entry->has_failed;
}

enum claim_state claim_state_of(const struct claim_entry *entry, int64_t now)
{
    if (entry->state == ENTRY_COMPLETED)
        return STATE_COMPLETED;
    if (entry->state != ENTRY_CLAIMED && entry->state != ENTRY_CLAIMED_HOLD)
        return STATE_ABSENT;
    if (entry->state_at > now && !claim_has_failed(entry))
        return STATE_IN_PROGRESS;
    return claim_is_held_on_lapse(entry) ? STATE_OUTCOME_UNKNOWN : STATE_LAPSED;
}

static bool is_same(const struct optional_digest *left, const struct optional_digest *right)
{
    return left->present == right->present &&
           (!left->present || !digest_compare(&left->value, &right->value));
}

bool claim_shows_stored_payload(enum verdict verdict)
{
    return verdict == VERDICT_REPLAY || verdict == VERDICT_CLAIMED ||
           verdict == VERDICT_OUTCOME_UNKNOWN || verdict == VERDICT_INSPECTED;
}

static struct decision answer(const struct situation *at, enum verdict verdict)
{
    enum payload_source payload =
        claim_shows_stored_payload(verdict) ? PAYLOAD_STORED : PAYLOAD_NONE;
    return (struct decision){verdict, false, payload, at->entry, true, at->now};
}

/* An entry that starts anew is given without an attempt. */
static struct decision change(const struct situation *at, enum verdict verdict,
                              struct claim_entry entry)
{
    bool continues = entry.attempt > 0;
    entry.attempt = MAX(entry.attempt, 1);
    if (entry.is_kept)
        entry.expires_at = INT64_MAX;
    if (!entry.fingerprint.present)
        entry.fingerprint = at->request->fingerprint;
    /* A claim's checkpoint is only the first: it never replaces one that an attempt has saved. */
    bool takes_given =
        at->request->payload.data && !(at->request->op == OP_CLAIM && entry.has_payload);
    enum payload_source kept = entry.has_payload ? PAYLOAD_STORED : PAYLOAD_NONE;
    return (struct decision){verdict, true,      takes_given ? PAYLOAD_GIVEN : kept,
                             entry,   continues, at->now};
}

static struct decision lease(const struct situation *at, enum verdict verdict,
                             struct claim_entry entry)
{
    if (at->request->lease_ms)
        entry.lease_ms = at->request->lease_ms;
    entry.state_at = entry.has_failed ? at->now : at->now + entry.lease_ms;
    entry.expires_at =
        entry.state == ENTRY_CLAIMED_HOLD ? INT64_MAX : entry.state_at + entry.ttl_ms;
    return change(at, verdict, entry);
}

static struct decision complete(const struct situation *at, enum verdict verdict,
                                struct claim_entry entry)
{
    if (!at->own_token)
        entry.fence = at->next_fence;
    entry.state = ENTRY_COMPLETED;
    entry.result = at->request->omits_result ? RESULT_OMITTED : RESULT_STORED;
    entry.claim = at->request->token;
    entry.state_at = at->now;
    entry.expires_at = at->now + entry.ttl_ms;
    return change(at, verdict, entry);
}

/* The row stays until the next sweep, to remember the fence. */
static struct decision vacate(const struct situation *at, enum verdict verdict)
{
    return (struct decision){verdict,      true,
                             PAYLOAD_NONE, {.fence = at->entry.fence, .expires_at = at->now},
                             false,        at->now};
}

/* What stands in the way of a new claim, or VERDICT_ABSENT if nothing does. */
static enum verdict obstacle(const struct situation *at)
{
    if (at->state == STATE_COMPLETED)
        return VERDICT_REPLAY;
    if (at->state == STATE_IN_PROGRESS)
        return VERDICT_IN_PROGRESS;
    return at->state == STATE_OUTCOME_UNKNOWN ? VERDICT_OUTCOME_UNKNOWN : VERDICT_ABSENT;
}

/* A lease that was counted from a clock that has been put back since. Were it left, a dead holder's
 * key would stay in progress for as long as that clock was ahead. */
static bool ends_too_late(const struct situation *at)
{
    return at->state == STATE_IN_PROGRESS && at->passed &&
           at->entry.state_at > at->now + at->entry.lease_ms + CLOCK_SKEW_LIMIT_MS;
}

/* The holder gets a whole lease from now. Nothing of the caller's goes into its entry. */
static struct decision restart_lease(const struct situation *at)
{
    struct situation holders = *at;
    holders.request = &(struct claim_request){OP_HEARTBEAT};
    return lease(&holders, VERDICT_IN_PROGRESS, at->entry);
}

static struct decision decide_claim(const struct situation *at)
{
    const struct claim_request *request = at->request;
    bool refence = at->claimed && at->own_token && request->needs_new_fence;
    if (at->state == STATE_IN_PROGRESS && at->own_token && !refence)
        return answer(at, VERDICT_CLAIMED);
    if (ends_too_late(at) && !refence)
        return restart_lease(at);
    if (obstacle(at) != VERDICT_ABSENT && !refence)
        return answer(at, obstacle(at));

    struct claim_entry entry = at->entry;
    /* The first claim chooses, and so does the first after a release. */
    bool takes_over = at->claimed || at->reopened;
    bool holds = takes_over ? claim_is_held_on_lapse(&entry) : request->hold;
    entry.state = holds ? ENTRY_CLAIMED_HOLD : ENTRY_CLAIMED;
    if (!takes_over)
        entry.ttl_ms = request->ttl_ms;
    entry.is_kept |= request->keep;
    if (entry.attempt && !refence)
        entry.attempt++;
    entry.fence = at->next_fence;
    entry.claim = request->token;
    entry.lease_ms = DEFAULT_LEASE_MS;
    entry.has_failed = false;
    return lease(at, VERDICT_CLAIMED, entry);
}

static struct decision decide_put(const struct situation *at)
{
    const struct claim_request *request = at->request;
    if (request->token.present && !at->own_token)
        return answer(at, VERDICT_CLAIM_LOST);
    if (at->state == STATE_COMPLETED)
        return answer(at, VERDICT_REPLAY);
    if (at->state == STATE_IN_PROGRESS && !at->own_token)
        return answer(at, VERDICT_IN_PROGRESS);

    struct claim_entry entry = at->entry;
    if (!entry.attempt || request->names_ttl)
        entry.ttl_ms = MAX(entry.ttl_ms, request->ttl_ms);
    return complete(at, VERDICT_STORED, entry);
}

/* A heartbeat that was still on its way must not take a failure back. */
static struct decision decide_heartbeat(const struct situation *at)
{
    if (!at->claimed || !at->own_token || claim_has_failed(&at->entry))
        return answer(at, VERDICT_CLAIM_LOST);
    return lease(at, VERDICT_RENEWED, at->entry);
}

static struct decision decide_fail(const struct situation *at)
{
    if (!at->claimed || !at->own_token)
        return answer(at, VERDICT_CLAIM_LOST);
    if (claim_has_failed(&at->entry))
        return answer(at, VERDICT_FAILED);
    struct claim_entry entry = at->entry;
    entry.has_failed = true;
    return lease(at, VERDICT_FAILED, entry);
}

/* After a takeover, "nothing happened" speaks only for the last attempt. So the entry stays, and
 * with it the key's args. */
static struct decision decide_release(const struct situation *at)
{
    if (!at->claimed || !at->own_token)
        return answer(at, VERDICT_UNTOUCHED);
    if (at->entry.attempt == 1 && !at->request->keeps_checkpoint)
        return vacate(at, VERDICT_RELEASED);
    struct claim_entry entry = at->entry;
    entry.state = ENTRY_VACANT;
    entry.claim = (struct optional_digest){0};
    entry.state_at = at->now;
    entry.expires_at = at->now + entry.ttl_ms;
    return change(at, VERDICT_RELEASED, entry);
}

/* Only a caller that has seen an unfinished entry's fence can mean to remove it. */
static struct decision decide_invalidate(const struct situation *at)
{
    int64_t fence = at->request->fence;
    if (fence ? fence == at->entry.fence : at->state == STATE_COMPLETED)
        return vacate(at, VERDICT_INVALIDATED);
    if (fence || !at->claimed)
        return answer(at, VERDICT_UNTOUCHED);
    return answer(at,
                  at->state == STATE_IN_PROGRESS ? VERDICT_IN_PROGRESS : VERDICT_OUTCOME_UNKNOWN);
}

static struct decision decide_expire(const struct situation *at)
{
    struct claim_entry entry = at->entry;
    if (!entry.is_kept)
        return answer(at, VERDICT_UNTOUCHED);
    entry.is_kept = false;
    if (entry.state != ENTRY_CLAIMED_HOLD)
        entry.expires_at = MAX(at->now, entry.state_at) + entry.ttl_ms;
    return change(at, VERDICT_EXPIRING, entry);
}

static struct decision decide_resolve(const struct situation *at)
{
    const struct optional_digest resolve = {true, at->request->resolve};
    /* A "done" on an unfinished entry is from before a replica of format 1 invalidated it. */
    if (is_same(&at->entry.resolve, &resolve) &&
        (!at->request->payload.data || at->state == STATE_COMPLETED))
        return answer(at, VERDICT_RESOLVED_BEFORE);
    if ((at->state != STATE_LAPSED && at->state != STATE_OUTCOME_UNKNOWN) ||
        at->entry.version != at->request->version)
        return answer(at, VERDICT_NOT_RESOLVABLE);

    struct claim_entry entry = at->entry;
    entry.resolve = resolve;
    if (at->request->payload.data)
        return complete(at, VERDICT_RESOLVED, entry);
    /* The token stays: if the holder was only slow, its result is still worth more than a rerun. */
    entry.state = claim_is_held_on_lapse(&entry) ? ENTRY_REOPENED_HOLD : ENTRY_REOPENED;
    entry.expires_at = at->now + entry.ttl_ms;
    return change(at, VERDICT_RESOLVED, entry);
}

static struct situation situation_of(struct claim_entry stored, const struct claim_request *request,
                                     const struct db_time *time)
{
    struct situation at = {request, .now = clock_now(time), .passed = clock_passed(time)};
    bool gives_way = request->op == OP_CLAIM && request->fence && request->fence == stored.fence &&
                     stored.state == ENTRY_COMPLETED && stored.result != RESULT_ERASED;
    if (stored.expires_at > at.passed && !gives_way &&
        (stored.state != ENTRY_VACANT || stored.ttl_ms)) {
        at.entry = stored;
        at.entry.attempt = MAX(stored.attempt, 1);
    }
    at.next_fence = MAX(time->us, MAX(stored.fence, time->swept_fence) + 1);
    at.state = claim_state_of(&at.entry, at.passed);
    at.claimed = at.state != STATE_COMPLETED && at.state != STATE_ABSENT;
    at.reopened = claim_is_reopened(&at.entry);
    at.own_token = request->token.present && is_same(&at.entry.claim, &request->token);
    return at;
}

/* A holder's work is done whatever has become of its args since, so its put is not compared. */
static bool reuses_key(const struct situation *at)
{
    const struct claim_request *request = at->request;
    return at->entry.fingerprint.present && request->fingerprint.present &&
           !(request->op == OP_PUT && at->own_token) &&
           !is_same(&at->entry.fingerprint, &request->fingerprint);
}

static struct decision decide(const struct situation at)
{
    if (at.entry.result == RESULT_ERASED)
        return answer(&at, VERDICT_ERASED);
    if (reuses_key(&at))
        return answer(&at, VERDICT_KEY_REUSE);

    switch (at.request->op) {
    case OP_CLAIM:
        return decide_claim(&at);
    case OP_PUT:
        return decide_put(&at);
    case OP_HEARTBEAT:
        return decide_heartbeat(&at);
    case OP_FAIL:
        return decide_fail(&at);
    case OP_RELEASE:
        return decide_release(&at);
    case OP_INVALIDATE:
        return decide_invalidate(&at);
    case OP_EXPIRE:
        return decide_expire(&at);
    case OP_INSPECT:
        return answer(&at, VERDICT_INSPECTED);
    case OP_RESOLVE:
        return decide_resolve(&at);
    default:
        return answer(&at, obstacle(&at));
    }
}

/* A lost claim lapses within a lease of the recovery, and a check may call it not done a lease
 * after that. A clock that is far behind the recovery says nothing, or work would wait until it is
 * mended. */
static int64_t check_after_ms(const struct claim_entry *entry, int64_t recovered_at, int64_t now)
{
    bool waits = claim_is_held_on_lapse(entry) && now >= recovered_at - CLOCK_SKEW_LIMIT_MS;
    return waits ? MAX(recovered_at + 2 * entry->lease_ms - now, 0) : 0;
}

struct decision claim_decide(struct claim_entry stored, const struct claim_request *request,
                             const struct db_time *time)
{
    struct decision decision = decide(situation_of(stored, request, time));
    decision.passed = clock_passed(time);
    int64_t recovered_at = time->recovered_us / 1000;
    decision.may_have_run = recovered_at && recovered_at + decision.entry.ttl_ms > decision.passed;
    decision.check_after_ms =
        MAX(check_after_ms(&decision.entry, recovered_at, time->us / 1000),
            check_after_ms(&decision.entry, recovered_at, time->us / 1000 - time->skew_ms));
    return decision;
}
