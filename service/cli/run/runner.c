#include "cli/run/runner.h"

#include "base/encoding.h"
#include "base/text.h"
#include "claims/forms.h"
#include "cli/client/insist.h"
#include "cli/run/clock.h"
#include "vault/crypto.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define DEFAULT_ACTOR "semel"

enum {
    TOKEN_BYTES = 24,
    SHORTEST_CALL_MS = 500,
    LONGEST_CALL_MS = 8000, /* Beyond the service's own wait for its database. */
    SHORTEST_WAIT_MS = 1000,
    PARTING_MS = 3000, /* For calls whose loss costs only a lease, and for any after a signal. */
    SHORTEST_PAUSE_MS = 25,
    LONGEST_PAUSE_MS = 500,
    LONGEST_RETRY_AFTER_MS = 2000,
};

/* A digest, since a command line may be long, hold secrets, and be no UTF-8. */
static void fingerprint_command(struct buffer *out, char **command)
{
    auto_buffer words = {0};
    for (; *command; command++)
        buffer_add(&words, (struct bytes){*command, strlen(*command) + 1});
    struct digest digest = crypto_sha256(buffer_bytes(&words));
    hex_encode(out, BYTES_OF(digest));
}

static char *holder_name(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    bool is_text = text_is_utf8(bytes_from(host)) && !text_has_control(bytes_from(host));
    return memory_format("%s:%d", is_text ? host : "", getpid());
}

/* A new token, or a copy of a release that is still on its way could free a later claim. */
static void start_anew(struct held_key *held, const struct job *job)
{
    buffer_truncate(&held->token, 0);
    random_text(&held->token, TOKEN_BYTES);
    held->holder = (struct holder){job->lease_ms};
}

static void name_keys(struct runner *runner, const struct job *job)
{
    start_anew(&runner->entry, job);
    if (!job_repeats(job)) {
        runner->entry.key = memory_format("%s", job->key);
        return;
    }
    int64_t now = instant_now();
    struct period period = period_of_run(job->cadence, job->zone, now);
    runner->period_ends_at = boot_ms() + period.ends_at - now;
    runner->entry.key = memory_format("%s@%s", job->key, period.name);
    runner->lock.key = memory_format("%s@running", job->key);
    start_anew(&runner->lock, job);
}

static void free_texts(struct runner *runner)
{
    free(runner->holder);
    free(runner->entry.key);
    free(runner->lock.key);
    buffer_free(&runner->fingerprint);
    buffer_free(&runner->entry.token);
    buffer_free(&runner->lock.token);
}

char *runner_open(struct runner *runner, const struct job *job)
{
    *runner = (struct runner){.job = job,
                              .actor = job->actor ? job->actor : DEFAULT_ACTOR,
                              .holder = holder_name(),
                              .period_ends_at = NEVER,
                              .max_run_at = NEVER};
    name_keys(runner, job);
    fingerprint_command(&runner->fingerprint, job->command);
    memory_require(setenv("SEMEL_KEY", runner->entry.key, 1) == 0);
    if (!supervisor_open(&runner->supervisor, job->command)) {
        char *error = memory_format("cannot make a process for the command: %s. Check this "
                                    "host's limits, and run it again",
                                    strerror(errno));
        free_texts(runner);
        return error;
    }
    char *error = remote_open(job->data_dir, &runner->remote);
    if (error)
        runner_close(runner);
    return error;
}

void runner_close(struct runner *runner)
{
    remote_close(&runner->remote);
    supervisor_close(&runner->supervisor);
    free_texts(runner);
}

json_t *runner_body(const struct runner *runner, const char *op, const struct held_key *held)
{
    return json_pack("{ss ss ss* ss so*}", "op", op, "method", runner->job->method, "actorId",
                     runner->actor, "key", held->key, "guardKey",
                     runner->job->guards_key ? NULL : json_false());
}

json_t *runner_holder_body(const struct runner *runner, const char *op, const struct held_key *held)
{
    json_t *body = runner_body(runner, op, held);
    json_object_set_new(body, "claimToken", json_string(held->token.data));
    return body;
}

static int64_t ttl_of(const struct job *job)
{
    if (!job_repeats(job))
        return job->ttl_ms;
    return MAX(job->ttl_ms ? job->ttl_ms : DAY_MS, cadence_shortest_ttl_ms(job->cadence));
}

json_t *runner_claim_body(const struct runner *runner, const struct held_key *held)
{
    const struct job *job = runner->job;
    bool is_entry = held == &runner->entry;
    json_t *body = runner_holder_body(runner, "claim", held);
    json_object_update_new(body, json_pack("{sI ss ss ss*}", "leaseMs", (json_int_t)job->lease_ms,
                                           "onLapse", is_entry && job->holds ? "hold" : "retry",
                                           "holder", runner->holder, "requestFingerprint",
                                           is_entry ? runner->fingerprint.data : NULL));
    int64_t ttl_ms = is_entry ? ttl_of(job) : job->lease_ms;
    if (ttl_ms)
        json_object_set_new(body, "ttlMs", json_integer(ttl_ms));
    return body;
}

static enum claim_op op_of(const json_t *body)
{
    enum claim_op op = OP_CLAIM;
    while (!json_text_is(json_object_get(body, "op"), claim_op_names[op]))
        op++;
    return op;
}

/* As far as a holder tells them apart. */
static enum verdict verdict_of(enum claim_op op, const struct remote_answer *answer)
{
    if (remote_may_retry(answer) || answer->outcome == REMOTE_ABANDONED)
        return answer->was_sent ? VERDICT_UNAVAILABLE : VERDICT_UNDECIDED;
    if (remote_refused_with(answer, "claim_lost") || remote_refused_with(answer, "erased"))
        return VERDICT_CLAIM_LOST;
    if (answer->message || !json_text_is(json_object_get(answer->data, "state"), "claimed"))
        return VERDICT_UNTOUCHED;
    return op == OP_CLAIM ? VERDICT_CLAIMED : VERDICT_RENEWED;
}

void runner_send(struct runner *runner, struct held_key *held, json_t *body,
                 bool (*abandons)(void *), void *context, struct remote_answer *answer)
{
    /* It grows with the last call's time, or else a slow link would never be heard. */
    int64_t limit = MAX(runner->job->lease_ms / 4, 2 * runner->last_call_ms);
    limit = MIN(MAX(limit, SHORTEST_CALL_MS), LONGEST_CALL_MS);
    const struct remote_request request = {"/idempotency", body, monotonic_ms() + limit,
                                           .abandons = abandons, .context = context};
    int64_t sent_at = boot_ms();
    remote_call(runner->remote, &request, answer);
    runner->last_call_ms = boot_ms() - sent_at;
    if (held)
        holder_hear(&held->holder, op_of(body), verdict_of(op_of(body), answer), sent_at,
                    boot_ms());
}

struct waiting {
    struct runner *runner;
    int64_t since;
};

/* Not at once: a claim that is abandoned in flight might land after its release. */
static bool stops_waiting(void *context)
{
    const struct waiting *waiting = context;
    return boot_ms() - waiting->since > SHORTEST_WAIT_MS &&
           (boot_ms() >= waiting->runner->gives_up_at ||
            !supervisor_pause(&waiting->runner->supervisor, 0));
}

void runner_ask(struct runner *runner, struct held_key *held, json_t *body,
                struct remote_answer *answer)
{
    runner_send(runner, held, body, stops_waiting, &(struct waiting){runner, boot_ms()}, answer);
}

static int64_t at_least_retry_after(int64_t pause, const struct remote_answer *answer)
{
    return answer->status == 429 ? MAX(pause, MIN(answer->retry_after_ms, LONGEST_RETRY_AFTER_MS))
                                 : pause;
}

int64_t backoff_next(int64_t *backoff_ms, const struct remote_answer *answer)
{
    *backoff_ms = MIN(MAX(*backoff_ms * 2, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    uint16_t chance;
    random_fill(&chance, sizeof chance);
    return at_least_retry_after(*backoff_ms / 2 + chance % (*backoff_ms / 2), answer);
}

void runner_finish(struct runner *runner, struct held_key *held, json_t *body, int64_t patience_ms,
                   struct remote_answer *answer)
{
    struct holder *holder = &held->holder;
    int64_t gives_up_at = runner->gives_up_at;
    runner->gives_up_at = boot_ms() + patience_ms;
    for (holder_finish(holder, op_of(body), patience_ms, boot_ms()); holder_has_call(holder);) {
        sleep_us(at_least_retry_after(MAX(holder->due_at - boot_ms(), 0), answer) * 1000);
        if (!supervisor_pause(&runner->supervisor, 0))
            holder_hurry(holder, PARTING_MS);
        runner_ask(runner, held, body, answer);
    }
    runner->gives_up_at = gives_up_at;
}

bool runner_let_go(struct runner *runner, struct held_key *held)
{
    if (!held->holder.may_hold)
        return true;
    json_auto_t *body = runner_holder_body(runner, "release", held);
    auto_remote_answer answer = {0};
    runner_finish(runner, held, body, MIN(PARTING_MS, runner->job->patience_ms), &answer);
    start_anew(held, runner->job);
    return !answer.message;
}

int64_t runner_patience_ms(const struct runner *runner)
{
    return MAX(runner->job->patience_ms, runner->job->lease_ms);
}
