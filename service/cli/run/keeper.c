#include "cli/run/keeper.h"

#include "cli/client/insist.h"
#include "cli/run/advice.h"
#include "cli/run/clock.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    LONGEST_SPARE_MS = 2000,  /* Between SIGKILL and the end of the lease. */
    LONGEST_GRACE_MS = 10000, /* Between SIGTERM and SIGKILL. */
};

static int64_t grace_ms(const struct job *job)
{
    return MIN(job->lease_ms / 8, LONGEST_GRACE_MS);
}

/* Counted from before the heartbeat was sent, so Semel's lease ends later than ours. */
static int64_t kill_time(const struct holder *holder)
{
    return holder->renewed_at + holder->lease_ms - MIN(holder->lease_ms / 8, LONGEST_SPARE_MS);
}

/* The command may outlive its leases only while that lets nobody else start: under hold, with no
 * check that could call it not done, and before the next period. */
struct stop_times keeper_stop_times(const struct runner *runner)
{
    const struct job *job = runner->job;
    bool may_outlive = runner->holds && !job->check;
    int64_t kill_at = may_outlive ? NEVER : kill_time(&runner->entry.holder);
    int64_t next_period_at = runner->period_ends_at - cadence_margin_ms(job->cadence);
    if (runner->lock.key)
        kill_at =
            MIN(kill_at, MAX(kill_time(&runner->lock.holder), may_outlive ? next_period_at : 0));
    int64_t term_at = MIN(kill_at - grace_ms(job), runner->max_run_at);
    return (struct stop_times){term_at, term_at + grace_ms(job)};
}

static bool is_ending(void *context)
{
    return ((struct keeper *)context)->is_ending;
}

/* Takes the body. */
static void send_call(struct keeper *keeper, struct held_key *held, json_t *body)
{
    auto_remote_answer answer = {0};
    runner_send(keeper->runner, held, body, is_ending, keeper, &answer);
    json_decref(body);
    if (answer.message && answer.outcome != REMOTE_ABANDONED) {
        free(keeper->failure);
        keeper->failure = advice_on_answer(keeper->runner, &answer);
    }
}

static void renew(struct keeper *keeper, struct held_key *held)
{
    send_call(keeper, held, runner_holder_body(keeper->runner, "heartbeat", held));
}

/* The lock may have expired while the command outlived its leases. */
static void renew_lock(struct keeper *keeper)
{
    struct held_key *lock = &keeper->runner->lock;
    if (lock->holder.stage != HOLDER_WORKING)
        send_call(keeper, lock, runner_claim_body(keeper->runner, lock));
    if (lock->holder.stage == HOLDER_WORKING)
        renew(keeper, lock);
}

static bool sleep_until(struct keeper *keeper, int64_t deadline)
{
    while (!keeper->is_ending && boot_ms() < deadline)
        poll(&(struct pollfd){keeper->wake, POLLIN}, 1, step_towards(deadline));
    return !keeper->is_ending;
}

static int64_t next_due(const struct runner *runner)
{
    const struct holder *lock = &runner->lock.holder;
    return MIN(runner->entry.holder.due_at, lock->stage == HOLDER_WORKING ? lock->due_at : NEVER);
}

static void *keep(void *argument)
{
    struct keeper *keeper = argument;
    struct runner *runner = keeper->runner;
    while (sleep_until(keeper, next_due(runner))) {
        int64_t started_at = boot_ms();
        if (runner->lock.key)
            renew_lock(keeper);
        renew(keeper, &runner->entry);
        if (runner->entry.holder.renewed_at >= started_at &&
            (!runner->lock.key || runner->lock.holder.renewed_at >= started_at)) {
            free(keeper->failure);
            keeper->failure = NULL;
        }
        struct stop_times stop = keeper_stop_times(runner);
        if (runner->entry.holder.stage == HOLDER_LOST) {
            keeper->has_lost = true;
            /* Also under hold: the key has been settled, and another caller may be at work. */
            supervisor_stop_at(
                &runner->supervisor,
                (struct stop_times){0, MIN(boot_ms() + grace_ms(runner->job), stop.kill_at)});
            break;
        }
        supervisor_stop_at(&runner->supervisor, stop);
    }
    return NULL;
}

void keeper_start(struct keeper *keeper, struct runner *runner)
{
    *keeper = (struct keeper){.runner = runner, .wake = eventfd(0, EFD_CLOEXEC)};
    memory_require(keeper->wake >= 0 && pthread_create(&keeper->thread, NULL, keep, keeper) == 0);
}

char *keeper_stop(struct keeper *keeper)
{
    keeper->is_ending = true;
    eventfd_write(keeper->wake, 1);
    pthread_join(keeper->thread, NULL);
    close(keeper->wake);
    return keeper->failure;
}
