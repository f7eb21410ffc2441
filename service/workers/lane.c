#include "workers/lane.h"

#include "base/instant.h"
#include "base/metrics.h"
#include "workers/turns.h"

#include <pthread.h>
#include <semaphore.h>

/* From this many jobs on, it pays more to work beside the submitter than to wait for the rest. */
enum {
    WORTH_WAKING = 20
};

struct worker {
    struct lane *lane;
    pthread_t thread;
    sem_t wake;
    LIST_ENTRY(worker) link;
    int64_t sleeps_until; /* INT64_MAX for as long as nobody wakes it. */
};

struct lane {
    struct pool *pool;
    struct lane_plan plan;
    struct worker *workers;
    pthread_mutex_t lock;
    /* The last to work comes first, since its memory is still in a cache. */
    LIST_HEAD(, worker) sleepers;
    struct worker *waking; /* One at a time. If it leaves work, it wakes the next. */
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

static int64_t soonest_due(const struct lane *lane)
{
    return TAILQ_EMPTY(&lane->deferred) ? INT64_MAX : TAILQ_FIRST(&lane->deferred)->due;
}

static bool is_drained(const struct lane *lane)
{
    return lane->stopping && !lane->turns.depth && TAILQ_EMPTY(&lane->deferred);
}

/* For work, for the end, or because no sleeper would wake in time for the next deferred job. */
static bool needs_waking(const struct lane *lane, bool awaits_more)
{
    if (is_drained(lane) || (!awaits_more && turns_have_work(&lane->turns)))
        return true;
    const struct worker *sleeper;
    LIST_FOREACH(sleeper, &lane->sleepers, link)
        if (sleeper->sleeps_until <= soonest_due(lane))
            return false;
    return true;
}

/* Unlocks. A wake-up costs as much as a call, so none goes to a worker that would find nothing. */
static void hand_over(struct lane *lane, bool awaits_more)
{
    struct worker *woken = lane->waking ? NULL : LIST_FIRST(&lane->sleepers);
    if (woken && needs_waking(lane, awaits_more)) {
        LIST_REMOVE(woken, link);
        lane->waking = woken;
    } else {
        woken = NULL;
    }
    pthread_mutex_unlock(&lane->lock);
    if (woken)
        sem_post(&woken->wake);
}

static void unlock_and_wake(struct lane *lane)
{
    hand_over(lane, false);
}

static void unlock_and_wake_unless_held(struct lane *lane)
{
    hand_over(lane, lane->holds && lane->turns.depth < WORTH_WAKING);
}

/* With the lock held, which it gives up meanwhile. It may return early. */
static void sleep_until(struct worker *worker, int64_t due)
{
    struct lane *lane = worker->lane;
    worker->sleeps_until = due;
    LIST_INSERT_HEAD(&lane->sleepers, worker, link);
    pthread_mutex_unlock(&lane->lock);
    if (due == INT64_MAX)
        sem_wait(&worker->wake);
    else
        sem_clockwait(&worker->wake, CLOCK_MONOTONIC,
                      &(struct timespec){due / 1000, due % 1000 * 1000000});
    pthread_mutex_lock(&lane->lock);
    if (lane->waking == worker)
        lane->waking = NULL;
    else
        LIST_REMOVE(worker, link);
}

/* With the lock held. Blocks until there is work. False once the lane has stopped and is empty. */
static bool take(struct worker *worker, struct turn *turn)
{
    struct lane *lane = worker->lane;
    for (;;) {
        for (int64_t now = monotonic_ms(); soonest_due(lane) <= now;) {
            struct job *soonest = TAILQ_FIRST(&lane->deferred);
            undefer(lane, soonest);
            turns_add(&lane->turns, soonest);
        }
        if (turns_take(&lane->turns, turn))
            return true;
        if (is_drained(lane))
            return false;
        sleep_until(worker, soonest_due(lane));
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
    struct worker *worker = context;
    struct lane *lane = worker->lane;
    struct db *db = db_new_worker(lane->pool);
    pthread_mutex_lock(&lane->lock);
    for (struct turn turn; take(worker, &turn); turns_end(&lane->turns, &turn)) {
        unlock_and_wake(lane);
        turn.jobs->run(turn.jobs, db);
        db_log_failure(db);
        if (db_failure(db) == DB_DOWN)
            refuse_waiting(lane, db);
        db_recover(db);
        pthread_mutex_lock(&lane->lock);
    }
    unlock_and_wake(lane);
    db_free(db);
    return NULL;
}

struct lane *lane_start(struct pool *pool, struct lane_plan plan)
{
    struct lane *lane = memory_new(sizeof *lane);
    *lane = (struct lane){pool, plan, memory_zeroed(plan.workers, sizeof *lane->workers),
                          PTHREAD_MUTEX_INITIALIZER};
    turns_init(&lane->turns, plan.workers, plan.sharing_workers, plan.share_limit);
    TAILQ_INIT(&lane->deferred);
    for (struct worker *worker = lane->workers; worker < lane->workers + plan.workers; worker++) {
        worker->lane = lane;
        sem_init(&worker->wake, 0, 0);
        memory_require(!pthread_create(&worker->thread, NULL, work, worker));
        pthread_setname_np(worker->thread, plan.name);
    }
    return lane;
}

void lane_stop(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    lane->stopping = true;
    unlock_and_wake(lane);
    for (size_t i = 0; i < lane->plan.workers; i++)
        pthread_join(lane->workers[i].thread, NULL);
}

void lane_free(struct lane *lane)
{
    free(lane->workers);
    free(lane);
}

bool lane_has_room(struct lane *lane, struct owner owner)
{
    pthread_mutex_lock(&lane->lock);
    bool has_room = turns_have_room(&lane->turns, owner, lane->plan.capacity);
    pthread_mutex_unlock(&lane->lock);
    return has_room;
}

bool lane_submit_all(struct lane *lane, struct job *jobs)
{
    pthread_mutex_lock(&lane->lock);
    bool accepted = turns_have_room(&lane->turns, jobs->owner, lane->plan.capacity);
    for (struct job *next; accepted && jobs; jobs = next) {
        next = jobs->next;
        turns_add(&lane->turns, jobs);
    }
    unlock_and_wake_unless_held(lane);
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
    unlock_and_wake_unless_held(lane);
}

bool lane_withdraw(struct lane *lane, struct job *job)
{
    pthread_mutex_lock(&lane->lock);
    bool is_deferred = job->due != 0;
    if (is_deferred)
        undefer(lane, job);
    unlock_and_wake(lane);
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
    unlock_and_wake(lane);
}

void lane_record_depth(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    size_t depth = lane->turns.depth;
    pthread_mutex_unlock(&lane->lock);
    metrics_record(METRIC_QUEUE_DEPTH, lane->plan.name, NULL, (double)depth);
}
