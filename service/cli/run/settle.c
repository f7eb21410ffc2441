#include "cli/run/settle.h"

#include "cli/client/insist.h"
#include "cli/client/printable.h"
#include "cli/run/advice.h"
#include "cli/run/clock.h"
#include "cli/run/result.h"

#include <sys/wait.h>

enum {
    SIGNALLED = 128, /* A shell's status for a signal is this plus its number. */
    LAPSE_PATIENCE_MS = 1000,
    /* A shutdown signals one process after another, and may reach the wrapper last. */
    SHUTDOWN_SKEW_MS = 200,
};

/* Messages come only after this, since stderr may block. */
static void unlock(struct runner *runner)
{
    if (!runner->supervisor.has_survivors)
        runner_let_go(runner, &runner->lock);
    supervisor_restore_signals(&runner->supervisor);
}

static int give_back(struct runner *runner, struct report report)
{
    bool is_lost = runner->entry.holder.stage == HOLDER_LOST;
    bool is_free = runner_let_go(runner, &runner->entry);
    unlock(runner);
    const char *state = is_free ? "The key is free again."
                                : "Semel could not be told, so the claim lapses with its lease.";
    if (runner->supervisor.ending_signal)
        return SIGNALLED + runner->supervisor.ending_signal;
    if (is_lost && report.ending == ENDING_TOO_LATE)
        return advice_say(
            EXIT_NOT_STARTED,
            "the command was not started: the key is no longer this caller's. Run it again.");
    if (report.ending == ENDING_TOO_LATE)
        return advice_say(EXIT_NOT_STARTED,
                          "the command was not started: its lease was nearly over. %s Raise "
                          "--lease-ms.",
                          state);
    auto_buffer name = {0};
    printable_text(&name, bytes_from(runner->job->command[0]));
    return advice_say(EXIT_NOT_STARTED, "cannot start %s: %s. %s Check its name, mode and PATH.",
                      name.data, strerror(report.detail), state);
}

/* With nothing left running, the others need not wait for the lease. If this is lost, they do. */
static int lapse(struct runner *runner, int status, const char *what, const char *why)
{
    if (!runner->supervisor.has_survivors) {
        json_auto_t *body = runner_holder_body(runner, "fail", &runner->entry);
        json_object_set_new(body, "error", json_string(what));
        auto_remote_answer answer = {0};
        runner_finish(runner, &runner->entry, body, LAPSE_PATIENCE_MS, &answer);
        if (remote_may_retry(&answer) || answer.outcome == REMOTE_ABANDONED)
            runner->lock.holder.may_hold = false;
        if (remote_refused_with(&answer, "claim_lost") || remote_refused_with(&answer, "erased")) {
            unlock(runner);
            return advice_say(status,
                              "%s, and nothing was stored. The key is no longer this caller's: "
                              "semel claims show tells what became of it.",
                              what);
        }
    }
    unlock(runner);
    auto_free char *advice = advice_on_lapse(runner);
    return advice_say(status, "%s, and nothing was stored%s%s %s", what, why ? ": " : ".",
                      why ? why : "", advice);
}

static void put(struct runner *runner, int exit_code, struct remote_answer *answer)
{
    const struct relay *output = runner->supervisor.output;
    /* The service, or a gateway before it, may take less than the tails. The status matters most.
     */
    for (size_t limit = TAIL_LIMIT;; limit /= 2) {
        json_auto_t *body = runner_holder_body(runner, "put", &runner->entry);
        json_object_set_new(body, "result",
                            result_make(exit_code, &output[0].tail, &output[1].tail, limit));
        runner_finish(runner, &runner->entry, body, runner_patience_ms(runner), answer);
        if (answer->status != 413 || !limit)
            return;
    }
}

static void release(struct runner *runner, struct remote_answer *answer)
{
    json_auto_t *body = runner_holder_body(runner, "release", &runner->entry);
    json_object_set_new(body, "keepCheckpoint", json_true()); /* So that the attempt counts. */
    runner_finish(runner, &runner->entry, body, runner_patience_ms(runner), answer);
}

static int record(struct runner *runner, int exit_code)
{
    auto_remote_answer answer = {0};
    if (exit_code && runner->job->retries_failure)
        release(runner, &answer);
    else
        put(runner, exit_code, &answer);
    unlock(runner);
    if (!answer.message)
        return exit_code;
    if (remote_refused_with(&answer, "claim_lost") || remote_refused_with(&answer, "erased"))
        return advice_say(EXIT_STARTED,
                          "the command exited with %d, but the key is no longer this caller's "
                          "(%s). Check whether the job has run twice.",
                          exit_code, answer.error_code);
    auto_free char *why = advice_on_answer(runner, &answer);
    auto_free char *advice = advice_on_lapse(runner);
    return advice_say(EXIT_STARTED, "the command exited with %d, but that may not be stored: %s %s",
                      exit_code, why, advice);
}

int settle_as_done(struct runner *runner)
{
    json_auto_t *body = runner_holder_body(runner, "put", &runner->entry);
    json_object_set_new(body, "resultOmitted", json_true());
    auto_remote_answer answer = {0};
    runner_finish(runner, &runner->entry, body, runner_patience_ms(runner), &answer);
    unlock(runner);
    return advice_say(
        EXIT_SUCCESS,
        "the check says that an earlier run took effect, so the command was not started");
}

int settle_as_unknown(struct runner *runner)
{
    return lapse(runner, EXIT_NOT_STARTED,
                 "the command was not started, since it may have run before the database was "
                 "rolled back",
                 NULL);
}

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL ||
           signal == SIGFPE;
}

static int settle_ended(struct runner *runner, int wait_status)
{
    struct supervisor *supervisor = &runner->supervisor;
    int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    int exit_code = signal ? SIGNALLED + signal : WEXITSTATUS(wait_status);
    if (!signal)
        supervisor_pause(supervisor, SHUTDOWN_SKEW_MS);
    /* A command that has caught the signal may exit with 0, which must not pass for done. */
    if (supervisor->ending_signal || signal_is_from_outside(signal))
        return lapse(runner, exit_code ? exit_code : SIGNALLED + supervisor->ending_signal,
                     "the command was ended by a signal", NULL);
    /* A script, or docker run, outlives the program that does its work, and exits as if it had died
     * itself. A crash is a result, but cannot say that nothing happened. */
    int reported = exit_code - SIGNALLED;
    if (signal_is_from_outside(reported) ||
        (runner->job->retries_failure && (signal || is_crash(reported)))) {
        auto_free char *what =
            memory_format("the command ended with status %d, for signal %d", exit_code, reported);
        return lapse(runner, exit_code, what, NULL);
    }
    auto_free char *what = memory_format("the command exited with status %d", exit_code);
    return runner->job->is_unknown_exit[exit_code] ? lapse(runner, exit_code, what, NULL)
                                                   : record(runner, exit_code);
}

int settle(struct runner *runner, struct report report, const char *renewal_failure)
{
    if (report.ending == ENDING_NOT_STARTED || report.ending == ENDING_TOO_LATE)
        return give_back(runner, report);
    if (report.ending == ENDING_UNGUARDED)
        return lapse(runner, EXIT_STARTED, "the command was killed with its guardian", NULL);
    if (report.ending == ENDING_STOPPED && boot_ms() >= runner->max_run_at)
        return lapse(runner, EXIT_STARTED, "the command was stopped at --max-run-ms", NULL);
    if (report.ending == ENDING_STOPPED)
        return lapse(runner, EXIT_STARTED,
                     "the command was stopped because its lease could not be renewed",
                     renewal_failure ? renewal_failure
                                     : "this process or Semel was too slow. Raise --lease-ms.");

    return settle_ended(runner, report.detail);
}
