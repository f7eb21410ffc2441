#include "cli/run/runner.h"

#include "base/encoding.h"
#include "base/text.h"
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

static void name_keys(struct runner *runner, const struct job *job)
{
    random_text(&runner->entry.token, TOKEN_BYTES);
    if (!job_repeats(job)) {
        runner->entry.key = memory_format("%s", job->key);
        return;
    }
    int64_t now = instant_now();
    struct period period = period_of_run(job->cadence, job->zone, now);
    runner->period_ends_at = boot_ms() + period.ends_at - now;
    runner->entry.key = memory_format("%s@%s", job->key, period.name);
    runner->lock.key = memory_format("%s@running", job->key);
    random_text(&runner->lock.token, TOKEN_BYTES);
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
                              .period_ends_at = NEVER};
    name_keys(runner, job);
    fingerprint_command(&runner->fingerprint, job->command);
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
    return json_pack("{ss ss ss* ss}", "op", op, "method", runner->job->method, "actorId",
                     runner->actor, "key", held->key);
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

bool answer_is(const struct remote_answer *answer, const char *error_code)
{
    return answer->error_code && !strcmp(answer->error_code, error_code);
}

/* A replica of 0.1 knows neither field, and the call means nearly the same without. */
static bool drop_newer_fields(json_t *body, const struct remote_answer *answer)
{
    return answer_is(answer, "validation_failed") &&
           (json_object_del(body, "holder") == 0 || json_object_del(body, "keepCheckpoint") == 0);
}

bool runner_send(struct runner *runner, json_t *body, bool (*abandons)(void *), void *context,
                 struct remote_answer *answer)
{
    /* It grows with the last call's time, or else a slow link would never be heard. */
    int64_t limit = MAX(runner->job->lease_ms / 4, 2 * runner->last_call_ms);
    limit = MIN(MAX(limit, SHORTEST_CALL_MS), LONGEST_CALL_MS);
    struct remote_request request = {"/idempotency", body, .abandons = abandons,
                                     .context = context};
    do {
        int64_t sent_at = monotonic_ms();
        request.deadline_ms = sent_at + limit;
        remote_call(runner->remote, &request, answer);
        runner->last_call_ms = monotonic_ms() - sent_at;
    } while (drop_newer_fields(body, answer));
    return !remote_may_retry(answer) && answer->outcome != REMOTE_ABANDONED;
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

bool runner_ask(struct runner *runner, json_t *body, struct remote_answer *answer)
{
    return runner_send(runner, body, stops_waiting, &(struct waiting){runner, boot_ms()}, answer);
}

int64_t backoff_next(int64_t *backoff_ms, const struct remote_answer *answer)
{
    *backoff_ms = MIN(MAX(*backoff_ms * 2, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    uint16_t chance;
    random_fill(&chance, sizeof chance);
    int64_t pause = *backoff_ms / 2 + chance % (*backoff_ms / 2);
    return answer->status == 429 ? MAX(pause, MIN(answer->retry_after_ms, LONGEST_RETRY_AFTER_MS))
                                 : pause;
}

bool runner_insist(struct runner *runner, json_t *body, int64_t patience_ms,
                   struct remote_answer *answer)
{
    runner->gives_up_at = boot_ms() + patience_ms;
    for (int64_t backoff_ms = 0; !runner_ask(runner, body, answer);) {
        if (!supervisor_pause(&runner->supervisor, 0))
            runner->gives_up_at = MIN(runner->gives_up_at, boot_ms() + PARTING_MS);
        if (boot_ms() >= runner->gives_up_at)
            return false;
        sleep_us(backoff_next(&backoff_ms, answer) * 1000);
    }
    return true;
}

bool runner_let_go(struct runner *runner, struct held_key *held)
{
    if (!held->may_be_ours)
        return true;
    json_auto_t *body = runner_holder_body(runner, "release", held);
    auto_remote_answer answer = {0};
    int64_t gives_up_at = runner->gives_up_at;
    runner_insist(runner, body, MIN(PARTING_MS, runner->job->patience_ms), &answer);
    runner->gives_up_at = gives_up_at;
    /* A new token, or a copy of that release which is still on its way could free a later claim. */
    buffer_truncate(&held->token, 0);
    random_text(&held->token, TOKEN_BYTES);
    held->may_be_ours = false;
    return !answer.message;
}

int64_t runner_patience_ms(const struct runner *runner)
{
    return MAX(runner->job->patience_ms, runner->job->lease_ms);
}
