#include "claims/batcher.h"

#include "base/instant.h"
#include "base/metrics.h"

#include <sys/param.h>

enum {
    LOCK_WAIT_MS = 100,
    ALONE_WORKERS = 2,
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

/* Passes on an attempt that needs nothing more from this round. */
static void conclude(struct ticket *ticket)
{
    struct lane *lane = ticket->batcher->together;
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

static void conclude_write(struct ticket *ticket, enum db_failure failure, size_t shared_by)
{
    struct batcher *batcher = ticket->batcher;
    if (failure == DB_CONTENDED && !ticket->contended_at)
        ticket->contended_at = monotonic_ms();
    if (shared_by > 1 && (failure == DB_CONTENDED || failure == DB_REFUSED))
        lane_defer(batcher->alone, &ticket->job, 0);
    else if (failure == DB_CONTENDED &&
             monotonic_ms() - ticket->contended_at < batcher->settings->database_timeout_ms)
        lane_defer(batcher->alone, &ticket->job, LOCK_WAIT_MS);
    else
        conclude(ticket);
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
    db_begin(db, LOCK_WAIT_MS);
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
    struct batcher *batcher = ((struct ticket *)jobs)->batcher;
    struct writes writes = {.count = 0};
    do
        jobs = decide_some(jobs, db, batcher->vault, &writes);
    while (jobs && writes.size < COMMIT_ENOUGH_BYTES);
    for (struct job *next; jobs; jobs = next) {
        next = jobs->next;
        lane_defer(batcher->together, jobs, 0);
    }
    if (writes.count)
        commit(db, batcher->vault, &writes);
}

struct batcher *batcher_start(const struct settings *settings, struct vault *vault,
                              struct pool *pool)
{
    size_t capacity = (size_t)settings->queue_depth;
    struct batcher *batcher = memory_new(sizeof *batcher);
    *batcher = (struct batcher){
        .vault = vault,
        .settings = settings,
        .together = lane_start(pool, (struct lane_plan){"claims", (size_t)settings->claim_workers,
                                                        ATTEMPTS_LIMIT, capacity}),
        .alone = lane_start(pool, (struct lane_plan){"claims-alone", ALONE_WORKERS, 1, capacity}),
    };
    return batcher;
}

void batcher_stop(struct batcher *batcher)
{
    lane_stop(batcher->together);
    lane_stop(batcher->alone);
    free(batcher);
}

void batcher_submit_all(struct batcher *batcher, struct ticket **tickets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tickets[i]->job =
            (struct job){i + 1 < count ? &tickets[i + 1]->job : NULL, .run = run_batch};
        tickets[i]->batcher = batcher;
        tickets[i]->submitted_at = tickets[i]->wait_ms ? monotonic_ms() : 0;
    }
    struct job *jobs = &tickets[0]->job;
    if (lane_submit_all(batcher->together, jobs))
        return;
    for (struct job *next; jobs; jobs = next) {
        struct ticket *ticket = (struct ticket *)jobs;
        next = jobs->next;
        ticket->attempt.decision.verdict = VERDICT_UNAVAILABLE;
        ticket->done(ticket);
    }
}
