#include "claims/batcher.h"

#include "base/instant.h"
#include "base/metrics.h"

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

static struct ticket *ticket_of(struct attempt *attempt)
{
    return (struct ticket *)((char *)attempt - offsetof(struct ticket, attempt));
}

static struct lane *lane_of(const struct ticket *ticket)
{
    return ticket->service->lanes[LANE_CLAIMS];
}

/* Passes on an attempt that needs nothing more from this round. */
static void conclude(struct ticket *ticket)
{
    struct lane *lane = lane_of(ticket);
    enum verdict verdict = ticket->attempt.decision.verdict;
    int64_t waited = ticket->wait_ms ? monotonic_ms() - ticket->submitted_at : 0;
    if (verdict == VERDICT_UNDECIDED) {
        lane_defer(lane, &ticket->job, 0);
    } else if (verdict == VERDICT_IN_PROGRESS && waited < ticket->wait_ms) {
        int64_t pause = MIN(MAX(waited / 8, POLL_SOONEST_MS), POLL_LATEST_MS);
        lane_defer(lane, &ticket->job, MIN(pause, ticket->wait_ms - waited));
    } else {
        ticket->done(ticket);
    }
}

/* The calls of a batch that failed go alone, so that only the culprit suffers. */
static void conclude_write(struct ticket *ticket, enum db_failure failure, size_t shared_by)
{
    if (failure == DB_CONTENDED && !ticket->contended_at)
        ticket->contended_at = monotonic_ms();
    bool is_suspect = shared_by > 1 && (failure == DB_CONTENDED || failure == DB_REFUSED);
    bool is_patient = failure == DB_CONTENDED && monotonic_ms() - ticket->contended_at <
                                                     ticket->service->settings->database_timeout_ms;
    ticket->job.shares = !is_suspect && !is_patient;
    if (ticket->job.shares)
        conclude(ticket);
    else
        lane_defer(lane_of(ticket), &ticket->job, is_suspect ? 0 : LOCK_WAIT_MS);
}

/* What this worker last read: while keys keep being new, it writes without reading. */
static _Thread_local struct reading last;

struct writes {
    struct attempt *attempts[ATTEMPTS_LIMIT];
    size_t count;
    size_t size;
};

static void report_decision(struct attempt *attempt)
{
    struct ticket *ticket = ticket_of(attempt);
    if (ticket->on_decision)
        ticket->on_decision(ticket);
}

/* Decides the first jobs, and returns the rest. */
static struct job *decide_some(struct job *jobs, struct db *db, struct vault *vault,
                               struct writes *writes)
{
    struct attempt *attempts[READS_LIMIT];
    size_t count = 0;
    while (jobs && count < READS_LIMIT) {
        struct ticket *ticket = (struct ticket *)jobs;
        jobs = jobs->next;
        /* A key must not go to a waiter who has left: nobody would do its work. */
        if (ticket->attempt.decision.verdict == VERDICT_IN_PROGRESS && ticket->abandoned(ticket))
            ticket->done(ticket);
        else
            attempts[count++] = &ticket->attempt;
    }
    size_t assumed = 0;
    while (assumed < count && envelope_assume_new(&last, attempts[assumed]))
        assumed++;
    if (assumed < count) {
        enum novelty before = last.keys;
        last = envelope_read(db, vault, attempts, count, report_decision);
        if (last.keys == KEYS_UNTRIED)
            last.keys = before;
    } else {
        for (size_t i = 0; i < count; i++)
            report_decision(attempts[i]);
    }

    for (size_t i = 0; i < count; i++) {
        struct ticket *ticket = ticket_of(attempts[i]);
        if (attempts[i]->decision.writes) {
            writes->attempts[writes->count++] = attempts[i];
            writes->size += attempt_payload(attempts[i]).size;
        } else {
            conclude(ticket);
        }
    }
    return jobs;
}

static void commit(struct db *db, struct vault *vault, struct writes *writes)
{
    db_begin(db, ticket_of(writes->attempts[0])->job.shares ? LOCK_WAIT_MS : ALONE_LOCK_WAIT_MS);
    envelope_write(db, vault, writes->attempts, writes->count);
    if (!db_failure(db))
        metrics_record(METRIC_COMMIT_SIZE, NULL, NULL, (double)writes->count);
    for (size_t i = 0; i < writes->count; i++)
        if (!writes->attempts[i]->decision.writes)
            last.keys = KEYS_USED;
    for (size_t i = 0; i < writes->count; i++)
        conclude_write(ticket_of(writes->attempts[i]), db_failure(db), writes->count);
}

static void run_batch(struct job *jobs, struct db *db)
{
    const struct service *service = ((struct ticket *)jobs)->service;
    struct writes writes = {.count = 0};
    do
        jobs = decide_some(jobs, db, service->vault, &writes);
    while (jobs && writes.size < COMMIT_ENOUGH_BYTES);
    for (struct job *next; jobs; jobs = next) {
        next = jobs->next;
        lane_defer(service->lanes[LANE_CLAIMS], jobs, 0);
    }
    if (writes.count)
        commit(db, service->vault, &writes);
}

static void prepare(struct service *service, struct ticket *ticket)
{
    ticket->job = (struct job){run_batch, ticket->job.owner, .shares = true};
    ticket->attempt.decision = (struct decision){VERDICT_UNDECIDED};
    ticket->service = service;
    ticket->submitted_at = ticket->wait_ms ? monotonic_ms() : 0;
    ticket->contended_at = 0;
}

void batcher_defer(struct service *service, struct ticket *ticket, int64_t delay_ms)
{
    prepare(service, ticket);
    lane_defer(lane_of(ticket), &ticket->job, delay_ms);
}

bool batcher_withdraw(struct ticket *ticket)
{
    return lane_withdraw(lane_of(ticket), &ticket->job);
}

void batcher_submit_all(struct service *service, struct ticket **tickets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        prepare(service, tickets[i]);
        tickets[i]->job.next = i + 1 < count ? &tickets[i + 1]->job : NULL;
    }
    struct job *jobs = &tickets[0]->job;
    if (lane_submit_all(service->lanes[LANE_CLAIMS], jobs))
        return;
    for (struct job *next; jobs; jobs = next) {
        struct ticket *ticket = (struct ticket *)jobs;
        next = jobs->next;
        ticket->attempt.decision.verdict = VERDICT_UNAVAILABLE;
        ticket->done(ticket);
    }
}
