#include "workers/lane.h"

#include "base/instant.h"
#include "base/metrics.h"
#include "workers/turns.h"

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
    struct turns turns;
    TAILQ_HEAD(deferrals, job) deferred; /* Soonest first. */
    size_t holds;
    bool stopping;
};

static void undefer(struct lane *lane, struct job *job)
{
    TAILQ_REMOVE(&lane->deferred, job, deferral);
    job->due = 0;
}

static bool is_drained(const struct lane *lane)
{
    return lane->stopping && !lane->turns.depth && TAILQ_EMPTY(&lane->deferred);
}

/* With the lock held. Blocks until there is work. False once the lane has stopped and is empty. */
static bool take(struct lane *lane, struct turn *turn)
{
    for (;;) {
        struct job *soonest;
        while ((soonest = TAILQ_FIRST(&lane->deferred)) && soonest->due <= monotonic_ms()) {
            undefer(lane, soonest);
            turns_add(&lane->turns, soonest);
        }
        bool has_turn = turns_take(&lane->turns, turn);
        if (has_turn || is_drained(lane)) {
            if (soonest || lane->stopping || turns_have_work(&lane->turns))
                pthread_cond_signal(&lane->wake);
            return has_turn;
        }
        if (soonest)
            pthread_cond_timedwait(
                &lane->wake, &lane->lock,
                &(struct timespec){soonest->due / 1000, soonest->due % 1000 * 1000000});
        else
            pthread_cond_wait(&lane->wake, &lane->lock);
    }
}

/* Runs what is queued on the failed connection, so that each job is refused at once instead of
 * waiting out a timeout of its own. One that came after the failure may be the retry of a call that
 * it ended, and gets its own try. */
static void refuse_waiting(struct lane *lane, struct db *db)
{
    pthread_mutex_lock(&lane->lock);
    for (struct job *job; (job = turns_take_older(&lane->turns, db_failed_at_us(db)));) {
        pthread_mutex_unlock(&lane->lock);
        job->run(job, db);
        pthread_mutex_lock(&lane->lock);
    }
    pthread_mutex_unlock(&lane->lock);
}

static void *work(void *context)
{
    struct lane *lane = context;
    struct db *db = db_new_worker(lane->pool);
    pthread_mutex_lock(&lane->lock);
    for (struct turn turn; take(lane, &turn); turns_end(&lane->turns, &turn)) {
        pthread_mutex_unlock(&lane->lock);
        turn.jobs->run(turn.jobs, db);
        db_log_failure(db);
        if (db_failure(db) == DB_DOWN)
            refuse_waiting(lane, db);
        db_recover(db);
        pthread_mutex_lock(&lane->lock);
    }
    pthread_mutex_unlock(&lane->lock);
    db_free(db);
    return NULL;
}

struct lane *lane_start(struct pool *pool, struct lane_plan plan)
{
    struct lane *lane = memory_new(sizeof *lane);
    *lane = (struct lane){.pool = pool, .plan = plan};
    turns_init(&lane->turns, plan.workers, plan.sharing_workers, plan.share_limit);
    TAILQ_INIT(&lane->deferred);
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

bool lane_has_room(struct lane *lane, struct owner owner)
{
    pthread_mutex_lock(&lane->lock);
    bool has_room = turns_have_room(&lane->turns, owner, lane->plan.capacity);
    pthread_mutex_unlock(&lane->lock);
    return has_room;
}

/* With the lock held, after jobs were added to a queue of that depth. */
static bool is_time_to_wake(const struct lane *lane, size_t before)
{
    bool held = lane->holds && (before >= WORTH_WAKING || lane->turns.depth < WORTH_WAKING);
    return !held && turns_have_work(&lane->turns);
}

bool lane_submit_all(struct lane *lane, struct job *jobs)
{
    pthread_mutex_lock(&lane->lock);
    size_t before = lane->turns.depth;
    bool accepted = turns_have_room(&lane->turns, jobs->owner, lane->plan.capacity);
    for (struct job *next; accepted && jobs; jobs = next) {
        next = jobs->next;
        turns_add(&lane->turns, jobs);
    }
    bool wakes = is_time_to_wake(lane, before);
    pthread_mutex_unlock(&lane->lock);
    if (wakes)
        pthread_cond_signal(&lane->wake);
    return accepted;
}

bool lane_submit(struct lane *lane, struct job *job)
{
    job->next = NULL;
    return lane_submit_all(lane, job);
}

/* Delays are either short or about as long as the longest, so the place is near one end. */
static void insert_deferred(struct lane *lane, struct job *job, int64_t now)
{
    struct job *other = TAILQ_LAST(&lane->deferred, deferrals);
    if (other && job->due - now < other->due - job->due) {
        for (other = TAILQ_FIRST(&lane->deferred); other->due <= job->due;)
            other = TAILQ_NEXT(other, deferral);
        TAILQ_INSERT_BEFORE(other, job, deferral);
        return;
    }
    while (other && other->due > job->due)
        other = TAILQ_PREV(other, deferrals, deferral);
    if (other)
        TAILQ_INSERT_AFTER(&lane->deferred, other, job, deferral);
    else
        TAILQ_INSERT_HEAD(&lane->deferred, job, deferral);
}

void lane_defer(struct lane *lane, struct job *job, int64_t delay_ms)
{
    int64_t now = monotonic_ms();
    pthread_mutex_lock(&lane->lock);
    if (delay_ms > 0) {
        job->due = now + delay_ms;
        insert_deferred(lane, job, now);
    } else {
        turns_add(&lane->turns, job);
    }
    if (delay_ms > 0 ? TAILQ_FIRST(&lane->deferred) == job
                     : is_time_to_wake(lane, lane->turns.depth - 1))
        pthread_cond_signal(&lane->wake);
    pthread_mutex_unlock(&lane->lock);
}

bool lane_withdraw(struct lane *lane, struct job *job)
{
    pthread_mutex_lock(&lane->lock);
    bool is_deferred = job->due != 0;
    if (is_deferred)
        undefer(lane, job);
    if (is_drained(lane))
        pthread_cond_signal(&lane->wake);
    pthread_mutex_unlock(&lane->lock);
    return is_deferred;
}

void lane_hold(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    lane->holds++;
    pthread_mutex_unlock(&lane->lock);
}

void lane_release(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    lane->holds--;
    bool has_work = turns_have_work(&lane->turns);
    pthread_mutex_unlock(&lane->lock);
    if (has_work)
        pthread_cond_signal(&lane->wake);
}

void lane_record_depth(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    size_t depth = lane->turns.depth;
    pthread_mutex_unlock(&lane->lock);
    metrics_record(METRIC_QUEUE_DEPTH, lane->plan.name, NULL, (double)depth);
}
