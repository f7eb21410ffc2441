#include "cli/run/run.h"

#include "cli/run/advice.h"
#include "cli/run/check.h"
#include "cli/run/clock.h"
#include "cli/run/keeper.h"
#include "cli/run/settle.h"
#include "cli/run/turn.h"

#include <unistd.h>

enum {
    LOOK_AGAIN_MS = 100
};

/* False if a signal asks the wrapper to end, or the claim is lost. */
static bool outwait_lost_run(struct runner *runner, const struct keeper *keeper)
{
    if (isatty(STDERR_FILENO))
        advice_say(
            0,
            "a run from before the database was rolled back may still be at work: waiting it out");
    while (supervisor_pause(&runner->supervisor, LOOK_AGAIN_MS) && !keeper->has_lost)
        if (boot_ms() >= runner->check_after)
            return true;
    return false;
}

/* The leases are renewed meanwhile. */
static enum check_says ask_if_done_before(struct runner *runner)
{
    bool is_settled = runner->attempt == runner->checked_attempt + 1 && !runner->check_after &&
                      (runner->checked_attempt || !runner->may_have_run);
    if (!runner->job->check || is_settled)
        return CHECK_NOT_DONE;
    struct keeper keeper;
    keeper_start(&keeper, runner);
    enum check_says says = check_ask(runner, runner->attempt - 1, runner->fence);
    if (says == CHECK_NOT_DONE && runner->check_after && outwait_lost_run(runner, &keeper))
        says = check_ask(runner, runner->attempt - 1, runner->fence);
    free(keeper_stop(&keeper));
    return says;
}

static int run_command(struct runner *runner)
{
    enum check_says says = ask_if_done_before(runner);
    if (says == CHECK_DONE)
        return settle_as_done(runner);
    /* Otherwise `retry`, or whoever resolved the key, has said that the command may run. */
    if (says == CHECK_CANNOT_TELL && runner->holds &&
        (runner->attempt == 1 || runner->check_after) && !runner->supervisor.ending_signal)
        return settle_as_unknown(runner);
    if (runner->supervisor.ending_signal || runner->entry.holder.stage == HOLDER_LOST)
        return settle(runner, (struct report){ENDING_TOO_LATE}, NULL);
    if (runner->job->max_run_ms)
        runner->max_run_at = boot_ms() + runner->job->max_run_ms;
    supervisor_start(&runner->supervisor, runner->fence, runner->attempt,
                     keeper_stop_times(runner));
    struct keeper keeper;
    keeper_start(&keeper, runner);
    struct report report = supervisor_wait(&runner->supervisor);
    auto_free char *renewal_failure = keeper_stop(&keeper);
    int status = settle(runner, report, renewal_failure);
    if (runner->supervisor.has_survivors)
        advice_say(0, "a process of the command could not be killed, as happens under sudo. "
                      "End it yourself, and put sudo before semel run.");
    return status;
}

int run_job(const struct job *job)
{
    /* Static, since a relay whose reader has stalled outlives this function. */
    static struct runner runner;
    auto_free char *error = runner_open(&runner, job);
    if (error)
        return advice_say(EXIT_NOT_STARTED, "%s", error);
    int status;
    if (turn_await(&runner, &status))
        status = run_command(&runner);
    runner_close(&runner);
    /* After ^C a shell ends its loop or script only if the program has died of that signal. */
    if (runner.supervisor.was_interrupted)
        raise(SIGINT);
    /* The command wrote to a pipe, so it could not notice a full disk, as it would have alone. */
    const struct relay *output = runner.supervisor.output;
    int lost = output[0].error ? output[0].error : output[1].error;
    if (lost && !runner.supervisor.ending_signal)
        return advice_say(EXIT_STARTED,
                          "the command ran, but its output could not be written: %s. Where that "
                          "matters, let the command write its own file.",
                          strerror(lost));
    return status;
}
