#include "cli/run/turn.h"

#include "cli/client/insist.h"
#include "cli/run/advice.h"
#include "cli/run/check.h"
#include "cli/run/clock.h"
#include "cli/run/result.h"

#include <sys/param.h>
#include <unistd.h>

enum {
    /* A caller that has stood by gets this long to take over, even if its period has ended. */
    TAKEOVER_MS = 2000,
};

enum finding {
    FOUND_FREE,
    FOUND_OURS,
    FOUND_DONE,
    FOUND_RUNNING,
    FOUND_OTHER_PERIOD,
    FOUND_LAPSED,  /* The check has not yet had its last word. */
    FOUND_NOTHING, /* No answer that counts, so far. */
    FOUND_REFUSAL,
};

static enum finding finding_of(const struct remote_answer *answer)
{
    if (remote_may_retry(answer) || answer->outcome == REMOTE_ABANDONED ||
        remote_refused_with(answer, "claim_lost"))
        return FOUND_NOTHING;
    if (remote_refused_with(answer, "in_progress"))
        return FOUND_RUNNING;
    if (answer->message)
        return FOUND_REFUSAL;
    const json_t *state = json_object_get(answer->data, "state");
    if (json_text_is(state, "claimed"))
        return FOUND_OURS;
    return json_text_is(state, "completed") ? FOUND_DONE : FOUND_FREE;
}

/* Takes the body. Only Semel knows whether the token is bound, and then it refuses our default. */
static enum finding ask(struct runner *runner, struct held_key *held, json_t *body,
                        struct remote_answer *answer)
{
    runner_ask(runner, held, body, answer);
    if (remote_refused_with(answer, "forbidden") && runner->actor && !runner->job->actor) {
        runner->actor = NULL;
        json_object_del(body, "actorId");
        runner_ask(runner, held, body, answer);
    }
    json_decref(body);
    return finding_of(answer);
}

static enum finding claim(struct runner *runner, struct held_key *held,
                          struct remote_answer *answer)
{
    enum finding found = ask(runner, held, runner_claim_body(runner, held), answer);
    /* It may be our own claim that has lapsed, while its answer was lost. Nothing has run. */
    if (held->holder.may_hold && remote_refused_with(answer, "outcome_unknown")) {
        runner_let_go(runner, held);
        return claim(runner, held, answer);
    }
    return found == FOUND_FREE ? FOUND_NOTHING : found;
}

static enum finding look(struct runner *runner, struct remote_answer *answer)
{
    json_t *body = runner_body(runner, "get", &runner->entry);
    json_object_set_new(body, "requestFingerprint", json_string(runner->fingerprint.data));
    return ask(runner, NULL, body, answer);
}

/* A claim whose answer came late may have little of its lease left. */
static enum finding renew_if_due(struct runner *runner, struct held_key *held,
                                 struct remote_answer *answer)
{
    if (!held->key || boot_ms() < held->holder.due_at)
        return FOUND_OURS;
    return ask(runner, held, runner_holder_body(runner, "heartbeat", held), answer);
}

static enum finding accept_grant(struct runner *runner, struct remote_answer *answer)
{
    runner->fence = json_get_integer(answer->data, "fence", 0);
    runner->attempt = json_get_integer(answer->data, "attempt", 1);
    runner->may_have_run = json_get_flag(answer->data, "mayHaveRun");
    int64_t check_after_ms = json_get_integer(answer->data, "checkAfterMs", 0);
    runner->check_after = check_after_ms ? boot_ms() + check_after_ms : 0;
    runner->holds = json_text_is(json_object_get(answer->data, "onLapse"), "hold");
    enum finding found = renew_if_due(runner, &runner->lock, answer);
    return found == FOUND_OURS ? renew_if_due(runner, &runner->entry, answer) : found;
}

/* The lock comes first: an entry that is claimed, and perhaps held, then never has to wait. */
static enum finding try_turn(struct runner *runner, bool is_late, struct remote_answer *answer)
{
    if (runner->lock.key) {
        /* A look would take a claim of ours, whose answer was lost, for another caller's. */
        enum finding found = runner->entry.holder.may_hold ? FOUND_FREE : look(runner, answer);
        if (found != FOUND_FREE)
            return found;
        if (is_late)
            return FOUND_OTHER_PERIOD;
        found = claim(runner, &runner->lock, answer);
        if (found != FOUND_OURS) {
            if (found == FOUND_NOTHING || found == FOUND_REFUSAL)
                return found;
            runner_let_go(runner, &runner->entry);
            return FOUND_OTHER_PERIOD;
        }
    }
    enum finding found = claim(runner, &runner->entry, answer);
    if (found == FOUND_RUNNING && runner->lock.key) {
        runner_let_go(runner, &runner->entry);
        runner_let_go(runner, &runner->lock);
    }
    return found == FOUND_OURS ? accept_grant(runner, answer) : found;
}

static enum finding resolve(struct runner *runner, bool is_done, struct remote_answer *answer)
{
    const json_t *details = json_object_get(answer->body, "details");
    json_t *body = runner_body(runner, "resolve", &runner->entry);
    json_object_update_new(body, json_pack("{sO? ss ss so*}", "version",
                                           json_object_get(details, "version"), "outcome",
                                           is_done ? "done" : "not_done", "reason",
                                           "The check of semel run said so", "resultOmitted",
                                           is_done ? json_true() : NULL));
    runner->checked_attempt = is_done ? 0 : json_get_integer(details, "attempt", 0);
    runner->gives_up_at = boot_ms() + runner_patience_ms(runner);
    enum finding found = ask(runner, NULL, body, answer);
    return found == FOUND_REFUSAL && !remote_refused_with(answer, "not_resolvable") ? found
                                                                                    : FOUND_LAPSED;
}

/* What the dead holder sent may still be on its way, so "not done" counts only from a check that
 * begins a further lease after the lapse. */
static enum finding ask_check(struct runner *runner, struct remote_answer *answer,
                              int64_t *next_check_at)
{
    runner_let_go(runner, &runner->lock);
    if (boot_ms() < *next_check_at)
        return FOUND_LAPSED;
    const json_t *details = json_object_get(answer->body, "details");
    int64_t too_early_by = MAX(runner->job->lease_ms, json_get_integer(details, "leaseMs", 0)) -
                           json_get_integer(details, "lapsedForMs", 0);
    too_early_by = MAX(too_early_by, json_get_integer(details, "checkAfterMs", 0));
    int64_t asked_at = boot_ms();
    enum check_says says = check_ask(runner, json_get_integer(details, "attempt", 0),
                                     json_get_integer(details, "fence", 0));
    if (says == CHECK_CANNOT_TELL)
        return FOUND_REFUSAL;
    if (says == CHECK_DONE || too_early_by <= 0)
        return resolve(runner, says == CHECK_DONE, answer);
    *next_check_at = asked_at + too_early_by;
    return FOUND_LAPSED;
}

static void tell_person(enum finding found, enum finding before)
{
    if (found == before || !isatty(STDERR_FILENO))
        return;
    if (found == FOUND_RUNNING)
        advice_say(0, "another caller is running this job: standing by");
    if (found == FOUND_OTHER_PERIOD)
        advice_say(0, "waiting for the run of another period to end");
    if (found == FOUND_LAPSED)
        advice_say(0, "an earlier run did not finish: settling it with the check");
    if (found == FOUND_DONE)
        advice_say(0, "this job has run already: what follows was stored");
}

/* Returns with the last finding, when there is no more to wait for. */
static enum finding wait_for_turn(struct runner *runner, struct remote_answer *answer)
{
    runner->gives_up_at = boot_ms() + runner->job->patience_ms;
    int64_t skips_at = runner->period_ends_at;
    int64_t backoff_ms = 0;
    int64_t next_check_at = 0;
    bool is_late = false;
    for (enum finding before = FOUND_NOTHING, found;; before = found) {
        found = try_turn(runner, is_late, answer);
        if (runner->job->check && remote_refused_with(answer, "outcome_unknown"))
            found = ask_check(runner, answer, &next_check_at);
        tell_person(found, before);
        if (found == FOUND_OURS || found == FOUND_DONE || found == FOUND_REFUSAL ||
            (found == FOUND_OTHER_PERIOD && is_late))
            return found;
        if (found == FOUND_RUNNING || found == FOUND_LAPSED)
            skips_at = MAX(skips_at, boot_ms() + TAKEOVER_MS);
        if (found == FOUND_RUNNING || found == FOUND_LAPSED || found == FOUND_OTHER_PERIOD)
            runner->gives_up_at = boot_ms() + runner_patience_ms(runner);
        if (boot_ms() >= runner->gives_up_at ||
            !supervisor_pause(&runner->supervisor, backoff_next(&backoff_ms, answer)))
            return found;
        is_late = boot_ms() >= skips_at;
    }
}

static int replay(struct runner *runner, const struct remote_answer *answer)
{
    struct bytes stored = json_verbatim_source(json_object_get(answer->data, "result"));
    struct json_fault fault;
    json_auto_t *result = stored.data ? json_read(stored, NULL, &fault) : NULL;
    supervisor_restore_signals(&runner->supervisor);
    int status;
    int error = result_replay(result, &status);
    return error ? advice_say(EXIT_NOT_STARTED,
                              "cannot write the stored output: %s. Mend that, and run it again.",
                              strerror(error))
                 : status;
}

bool turn_await(struct runner *runner, int *status)
{
    auto_remote_answer answer = {0};
    enum finding found = wait_for_turn(runner, &answer);
    bool goes_on = supervisor_pause(&runner->supervisor, 0);
    if (found == FOUND_OURS && goes_on)
        return true;
    bool is_free = runner_let_go(runner, &runner->entry);
    runner_let_go(runner, &runner->lock);
    if (!goes_on) {
        *status = 128 + runner->supervisor.ending_signal;
    } else if (found == FOUND_DONE) {
        *status = replay(runner, &answer);
    } else if (found == FOUND_OTHER_PERIOD) {
        *status = advice_say(EXIT_NOT_STARTED,
                             "skipped: this period ended while the job waited for another period's "
                             "run, or for Semel. If that happens often, make --every longer.");
    } else {
        auto_free char *advice = answer.message ? advice_on_answer(runner, &answer)
                                                : memory_format("the answer is not Semel's. "
                                                                "Check SEMEL_URL.");
        *status = advice_say(EXIT_NOT_STARTED, "the command was not started: %s", advice);
    }
    if (!is_free && runner->job->holds)
        advice_say(0, "the key may have stayed claimed. If it turns outcome_unknown, this caller "
                      "ran nothing: see semel claims resolve --help");
    return false;
}
