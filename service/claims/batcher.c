#include "claims/batcher.h"

#include "base/instant.h"
#include "base/metrics.h"
#include "claims/replays.h"
#include "claims/unlabelled.h"

#include <sys/param.h>

enum {
    LOCK_WAIT_MS = 100,
    ALONE_LOCK_WAIT_MS = 5, /* It has met a lock before, and must not keep a worker for it. */
    /* These two bound a worker's memory when results are large. */
    READS_LIMIT = 64,
    COMMIT_ENOUGH_BYTES = 1 << 20,
    POLL_SOONEST_MS = 5,
    POLL_LATEST_MS = 200,
};

static struct lane *lane_of(const struct claim_call *claim)
{
    return claim->service->lanes[LANE_CLAIMS];
}

/* A holder that repeats its put is not getting a replay. */
static void count(const struct claim_call *claim)
{
    const struct decision *decision = &claim->decision;
    bool is_holders = claim->request.op == OP_PUT && claim->request.token.present;
    if (!claim->tenant)
        return;
    if (decision->verdict == VERDICT_REPLAY && !is_holders)
        replays_count(claim->service->replays, &claim->key, decision->entry.fence, decision->now);
    if (decision->verdict == VERDICT_CLAIMED && decision->writes && decision->entry.attempt > 1 &&
        claim->stored.state != ENTRY_VACANT)
        metrics_record(METRIC_SECOND_ATTEMPTS, NULL, NULL, 1);
}

/* Passes on a call that needs nothing more from this round. */
static void conclude(struct claim_call *claim)
{
    struct lane *lane = lane_of(claim);
    enum verdict verdict = claim->decision.verdict;
    int64_t waited = claim->wait_ms ? monotonic_ms() - claim->submitted_at : 0;
    if (verdict == VERDICT_UNDECIDED) {
        lane_defer(lane, &claim->job, 0);
    } else if (verdict == VERDICT_IN_PROGRESS && waited < claim->wait_ms) {
        int64_t pause = MIN(MAX(waited / 8, POLL_SOONEST_MS), POLL_LATEST_MS);
        lane_defer(lane, &claim->job, MIN(pause, claim->wait_ms - waited));
    } else {
        count(claim);
        claim->done(claim);
    }
}

/* The calls of a batch that failed go alone, so that only the culprit suffers. */
static void conclude_write(struct claim_call *claim, enum db_failure failure, size_t shared_by)
{
    if (failure == DB_CONTENDED && !claim->contended_at)
        claim->contended_at = monotonic_ms();
    bool is_suspect = shared_by > 1 && (failure == DB_CONTENDED || failure == DB_REFUSED);
    bool is_patient = failure == DB_CONTENDED && monotonic_ms() - claim->contended_at <
                                                     claim->service->settings->database_timeout_ms;
    claim->job.shares = !is_suspect && !is_patient;
    if (claim->job.shares)
        conclude(claim);
    else
        lane_defer(lane_of(claim), &claim->job, is_suspect ? 0 : LOCK_WAIT_MS);
}

/* What this worker last read: while keys keep being new, it writes without reading. */
static _Thread_local struct reading last;

struct writes {
    struct claim_call *claims[ENVELOPE_BATCH_LIMIT];
    size_t count;
    size_t size;
};

static void report_decision(struct claim_call *claim)
{
    if (claim->on_decision)
        claim->on_decision(claim);
}

static void read_claims(struct claim_call **claims, size_t count, struct db *db)
{
    enum novelty before = last.keys;
    last = envelope_read(db, claims[0]->service->vault, claims, count, report_decision);
    if (last.keys == KEYS_UNTRIED)
        last.keys = before;
    for (size_t i = 0; i < count; i++)
        unlabelled_wipe_if_erased(db, claims[i]);
}

static void pass_on(struct claim_call *claim, struct writes *writes)
{
    if (!claim->decision.writes) {
        conclude(claim);
        return;
    }
    writes->claims[writes->count++] = claim;
    writes->size += claim_call_payload(claim).size;
}

/* Decides the first jobs, and returns the rest. */
static struct job *decide_some(struct job *jobs, struct db *db, struct writes *writes)
{
    struct claim_call *unread[READS_LIMIT];
    size_t count = 0;
    while (jobs && count < READS_LIMIT && writes->size < COMMIT_ENOUGH_BYTES) {
        struct claim_call *claim = (struct claim_call *)jobs;
        jobs = jobs->next;
        /* A key must not go to a waiter who has left: nobody would do its work. */
        if (claim->decision.verdict == VERDICT_IN_PROGRESS && claim->abandoned(claim)) {
            claim->done(claim);
        } else if (envelope_assume(&last, claim->service->grants, claim->service->vault, claim)) {
            report_decision(claim);
            pass_on(claim, writes);
        } else {
            unread[count++] = claim;
        }
    }
    if (count)
        read_claims(unread, count, db);
    for (size_t i = 0; i < count; i++)
        pass_on(unread[i], writes);
    return jobs;
}

static void commit(struct db *db, const struct service *service, struct writes *writes)
{
    db_begin(db, writes->claims[0]->job.shares ? LOCK_WAIT_MS : ALONE_LOCK_WAIT_MS);
    envelope_write(db, service->vault, writes->claims, writes->count);
    if (!db_failure(db))
        metrics_record(METRIC_COMMIT_SIZE, NULL, NULL, (double)writes->count);
    for (size_t i = 0; i < writes->count; i++) {
        struct claim_call *claim = writes->claims[i];
        if (!claim->decision.writes)
            last.keys = KEYS_USED;
        else
            grants_note(service->grants, claim);
        conclude_write(claim, db_failure(db), writes->count);
    }
}

static void run_batch(struct job *jobs, struct db *db)
{
    const struct service *service = ((struct claim_call *)jobs)->service;
    struct writes writes = {.count = 0};
    do
        jobs = decide_some(jobs, db, &writes);
    while (jobs && writes.size < COMMIT_ENOUGH_BYTES);
    for (struct job *next; jobs; jobs = next) {
        next = jobs->next;
        lane_defer(service->lanes[LANE_CLAIMS], jobs, 0);
    }
    if (writes.count)
        commit(db, service, &writes);
}

static void prepare(struct service *service, struct claim_call *claim)
{
    claim->job = (struct job){run_batch, claim->job.owner, .shares = true};
    claim->decision = (struct decision){VERDICT_UNDECIDED};
    claim->service = service;
    claim->submitted_at = claim->wait_ms ? monotonic_ms() : 0;
    claim->contended_at = 0;
}

void batcher_defer(struct service *service, struct claim_call *claim, int64_t delay_ms)
{
    prepare(service, claim);
    lane_defer(lane_of(claim), &claim->job, delay_ms);
}

bool batcher_withdraw(struct claim_call *claim)
{
    return lane_withdraw(lane_of(claim), &claim->job);
}

void batcher_submit_all(struct service *service, struct claim_call **claims, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        prepare(service, claims[i]);
        claims[i]->job.next = i + 1 < count ? &claims[i + 1]->job : NULL;
    }
    struct job *jobs = &claims[0]->job;
    if (lane_submit_all(service->lanes[LANE_CLAIMS], jobs))
        return;
    for (struct job *next; jobs; jobs = next) {
        struct claim_call *claim = (struct claim_call *)jobs;
        next = jobs->next;
        claim->decision.verdict = VERDICT_UNAVAILABLE;
        claim->done(claim);
    }
}
