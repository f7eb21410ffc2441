#include "cli/run/keeper.h"

#include "cli/run/advice.h"
#include "cli/run/clock.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    LONGEST_INTERVAL_MS = 60000,
    LONGEST_RETRY_MS = 1000,
    LONGEST_SPARE_MS = 2000,  /* Between SIGKILL and the end of the lease. */
    LONGEST_GRACE_MS = 10000, /* Between SIGTERM and SIGKILL. */
};

static int64_t grace_ms(const struct job *job)
{
    return MIN(job->lease_ms / 8, LONGEST_GRACE_MS);
}

/* Counted from before the heartbeat was sent, so Semel's lease ends later than ours. */
struct stop_times keeper_stop_times(const struct runner *runner)
{
    if (runner->holds)
        return (struct stop_times){NEVER, NEVER};
    int64_t lease_ms = runner->job->lease_ms;
    int64_t kill_at = runner->renewed_at + lease_ms - MIN(lease_ms / 8, LONGEST_SPARE_MS);
    return (struct stop_times){kill_at - grace_ms(runner->job), kill_at};
}

static bool is_ending(void *context)
{
    return ((struct keeper *)context)->is_ending;
}

/* Takes the body. */
static bool succeeds(struct keeper *keeper, json_t *body, struct remote_answer *answer)
{
    runner_send(keeper->runner, body, is_ending, keeper, answer);
    json_decref(body);
    if (answer->message && answer->outcome != REMOTE_ABANDONED) {
        free(keeper->failure);
        keeper->failure = advice_on_answer(keeper->runner, answer);
    }
    return !answer->message;
}

/* It names no leaseMs, so one that arrives late cannot revive a lease that was ended on purpose. */
static bool renews(struct keeper *keeper, const struct held_key *held, struct remote_answer *answer)
{
    return succeeds(keeper, runner_holder_body(keeper->runner, "heartbeat", held), answer);
}

/* Under hold the command outlives its leases, and the lock may have expired in the meantime. */
static bool renews_lock(struct keeper *keeper)
{
    const struct held_key *lock = &keeper->runner->lock;
    auto_remote_answer answer = {0};
    return !lock->key || renews(keeper, lock, &answer) ||
           (answer_is(&answer, "claim_lost") &&
            succeeds(keeper, runner_claim_body(keeper->runner, lock), &answer) &&
            renews(keeper, lock, &answer));
}

static bool sleep_until(struct keeper *keeper, int64_t deadline)
{
    while (!keeper->is_ending && boot_ms() < deadline)
        poll(&(struct pollfd){keeper->wake, POLLIN}, 1, step_towards(deadline));
    return !keeper->is_ending;
}

static void *keep(void *argument)
{
    struct keeper *keeper = argument;
    struct runner *runner = keeper->runner;
    const struct job *job = runner->job;
    int64_t interval = MIN(job->lease_ms / 5, LONGEST_INTERVAL_MS);
    for (int64_t due = runner->renewed_at + interval; sleep_until(keeper, due);) {
        int64_t sent_at = boot_ms();
        auto_remote_answer answer = {0};
        bool has_lock = renews_lock(keeper);
        bool has_entry = renews(keeper, &runner->entry, &answer);
        if (answer_is(&answer, "claim_lost") || answer_is(&answer, "erased")) {
            /* Also under hold: the key has been settled, and another caller may be at work. */
            supervisor_stop_at(&runner->supervisor,
                               (struct stop_times){0, MIN(boot_ms() + grace_ms(job),
                                                          keeper_stop_times(runner).kill_at)});
            break;
        }
        due = boot_ms() + MIN(job->lease_ms / 20, LONGEST_RETRY_MS);
        if (has_lock && has_entry) {
            runner->renewed_at = sent_at;
            supervisor_stop_at(&runner->supervisor, keeper_stop_times(runner));
            due = sent_at + interval;
            free(keeper->failure);
            keeper->failure = NULL;
        }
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
