#include "claims/sweeper.h"

#include "base/instant.h"
#include "claims/sweep.h"

#include <pthread.h>
#include <stdatomic.h>

#define KEPT_FOR_MS (60 * MINUTE_MS)

enum {
    FIRST_PAUSE_MS = 5000,
    PAUSE_MS = 60000,
    IDLE_PAUSE_MS = 600000, /* After a sweep that found nothing. */
    BUDGET_MS = 5000,       /* Then others on the lane have their turn. */
};

struct sweeper {
    struct job job; /* First. */
    struct lane *lane;
    pthread_mutex_t lock;
    atomic_bool is_stopping;
};

static bool is_stopping(void *sweeper)
{
    return ((struct sweeper *)sweeper)->is_stopping;
}

static void run(struct job *job, struct db *db)
{
    struct sweeper *sweeper = (struct sweeper *)job;
    struct sweep sweep = {KEPT_FOR_MS, BUDGET_MS, is_stopping, sweeper};
    int64_t pause_ms = PAUSE_MS;
    if (sweep_run(db, &sweep)) {
        if (sweep.more && sweep.purged)
            pause_ms = 0;
        else if (!sweep.more && !sweep.purged)
            pause_ms = IDLE_PAUSE_MS;
    }
    pthread_mutex_lock(&sweeper->lock);
    if (!sweeper->is_stopping)
        lane_defer(sweeper->lane, job, pause_ms);
    pthread_mutex_unlock(&sweeper->lock);
}

struct sweeper *sweeper_start(struct lane *lane)
{
    struct sweeper *sweeper = memory_new(sizeof *sweeper);
    *sweeper = (struct sweeper){{run}, lane, PTHREAD_MUTEX_INITIALIZER};
    lane_defer(lane, &sweeper->job, FIRST_PAUSE_MS);
    return sweeper;
}

void sweeper_stop(struct sweeper *sweeper)
{
    if (!sweeper)
        return;
    pthread_mutex_lock(&sweeper->lock);
    sweeper->is_stopping = true;
    lane_withdraw(sweeper->lane, &sweeper->job);
    pthread_mutex_unlock(&sweeper->lock);
}

void sweeper_free(struct sweeper *sweeper)
{
    free(sweeper);
}
