#include "workers/lane.h"

#include "base/instant.h"
#include "base/log.h"
#include "base/metrics.h"

#include <pthread.h>

/* From this many jobs on, it pays more to work beside the submitter than to wait for the rest. */
enum {
    WORTH_WAKING = 20
};

struct lane {
    struct pool *pool;
    struct lane_plan plan;
    pthread_t *threads;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct job *waiting;
    struct job **waiting_end;
    size_t depth;
    struct job *deferred; /* Soonest first. */
    struct job *deferred_last;
    bool held;
    bool stopping;
};

static void append(struct lane *lane, struct job *job)
{
    job->next = NULL;
    *lane->waiting_end = job;
    lane->waiting_end = &job->next;
    lane->depth++;
}

static struct job *detach(struct lane *lane, size_t most)
{
    struct job *first = lane->waiting;
    struct job **end = &first;
    for (size_t taken = 0; *end && taken < most; taken++) {
        end = &(*end)->next;
        lane->depth--;
    }
    lane->waiting = *end;
    *end = NULL;
    if (!lane->waiting)
        lane->waiting_end = &lane->waiting;
    return first;
}

/* Blocks until there is work. NULL once the lane has stopped and is empty. */
static struct job *take(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    for (;;) {
        while (lane->deferred && lane->deferred->due <= monotonic_ms()) {
            struct job *job = lane->deferred;
            lane->deferred = job->next;
            append(lane, job);
        }
        if (lane->waiting || (lane->stopping && !lane->deferred))
            break;
        if (lane->deferred) {
            int64_t due = lane->deferred->due;
            pthread_cond_timedwait(&lane->wake, &lane->lock,
                                   &(struct timespec){due / 1000, due % 1000 * 1000000});
        } else {
            pthread_cond_wait(&lane->wake, &lane->lock);
        }
    }
    struct job *jobs = detach(lane, lane->plan.batch);
    if (lane->waiting || lane->deferred || lane->stopping)
        pthread_cond_signal(&lane->wake);
    pthread_mutex_unlock(&lane->lock);
    return jobs;
}

/* Runs what is queued on the failed connection, so that each job is refused at once instead of
 * waiting out a timeout of its own. */
static void refuse_waiting(struct lane *lane, struct db *db)
{
    pthread_mutex_lock(&lane->lock);
    size_t left = lane->depth;
    while (left && lane->waiting) {
        struct job *jobs = detach(lane, lane->plan.batch);
        left -= left < lane->plan.batch ? left : lane->plan.batch;
        pthread_mutex_unlock(&lane->lock);
        jobs->run(jobs, db);
        pthread_mutex_lock(&lane->lock);
    }
    pthread_mutex_unlock(&lane->lock);
}

static void *work(void *context)
{
    struct lane *lane = context;
    struct db *db = lane->plan.watches ? db_new_watcher(lane->pool) : db_new_worker(lane->pool);
    int64_t logged_at = 0;
    for (struct job *jobs; (jobs = take(lane));) {
        jobs->run(jobs, db);
        if (db_failure(db) > DB_CONTENDED && monotonic_ms() - logged_at > SECOND_MS) {
            logged_at = monotonic_ms();
            log_event("database_error", db_error(db));
        }
        if (db_failure(db) == DB_DOWN)
            refuse_waiting(lane, db);
        db_recover(db);
    }
    db_free(db);
    return NULL;
}

struct lane *lane_start(struct pool *pool, struct lane_plan plan)
{
    struct lane *lane = memory_new(sizeof *lane);
    *lane = (struct lane){.pool = pool, .plan = plan, .waiting_end = &lane->waiting};
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&lane->wake, &clock);
    pthread_mutex_init(&lane->lock, NULL);
    lane->threads = memory_zeroed(plan.workers, sizeof *lane->threads);
    for (size_t i = 0; i < plan.workers; i++) {
        memory_require(!pthread_create(&lane->threads[i], NULL, work, lane));
        pthread_setname_np(lane->threads[i], plan.name);
    }
    return lane;
}

void lane_stop(struct lane *lane)
{
    if (!lane)
        return;
    pthread_mutex_lock(&lane->lock);
    lane->stopping = true;
    pthread_cond_broadcast(&lane->wake);
    pthread_mutex_unlock(&lane->lock);
    for (size_t i = 0; i < lane->plan.workers; i++)
        pthread_join(lane->threads[i], NULL);
    free(lane->threads);
    free(lane);
}

bool lane_submit_all(struct lane *lane, struct job *jobs)
{
    pthread_mutex_lock(&lane->lock);
    size_t before = lane->depth;
    bool accepted = before < lane->plan.capacity;
    for (struct job *next; accepted && jobs; jobs = next) {
        next = jobs->next;
        append(lane, jobs);
    }
    bool held = lane->held && (before >= WORTH_WAKING || lane->depth < WORTH_WAKING);
    pthread_mutex_unlock(&lane->lock);
    if (!held)
        pthread_cond_signal(&lane->wake);
    return accepted;
}

bool lane_submit(struct lane *lane, struct job *job)
{
    job->next = NULL;
    return lane_submit_all(lane, job);
}

void lane_defer(struct lane *lane, struct job *job, int64_t delay_ms)
{
    job->due = monotonic_ms() + delay_ms;
    pthread_mutex_lock(&lane->lock);
    struct job **link = &lane->deferred;
    if (lane->deferred && lane->deferred_last->due <= job->due)
        link = &lane->deferred_last->next;
    while (*link && (*link)->due <= job->due)
        link = &(*link)->next;
    job->next = *link;
    *link = job;
    if (!job->next)
        lane->deferred_last = job;
    if (lane->deferred == job)
        pthread_cond_signal(&lane->wake);
    pthread_mutex_unlock(&lane->lock);
}

void lane_hold(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    lane->held = true;
    pthread_mutex_unlock(&lane->lock);
}

void lane_release(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    lane->held = false;
    bool has_work = lane->waiting != NULL;
    pthread_mutex_unlock(&lane->lock);
    if (has_work)
        pthread_cond_signal(&lane->wake);
}

void lane_record_depth(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    size_t depth = lane->depth;
    pthread_mutex_unlock(&lane->lock);
    metrics_record(METRIC_QUEUE_DEPTH, lane->plan.name, NULL, (double)depth);
}
