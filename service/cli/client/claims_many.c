#include "cli/client/claims_many.h"

#include "base/form.h"
#include "base/instant.h"
#include "cli/client/printable.h"
#include "cli/commands.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

enum {
    BATCH_CALLS = 500,
    BATCH_BYTES = 512 << 10,
    RETRY_PAUSE_US = 200000,
    PROGRESS_STEP = 10000,   /* Where stderr is no terminal. */
    FILE_TIME_SLACK_MS = 20, /* The clock that stamps files is coarse. */
};

struct work {
    struct claims_session *session;
    json_t *stuck;  /* An array of claims for each key. */
    json_t *others; /* Likewise, those that are running or reopened. */
    json_t *calls;
    json_t *left;                 /* What was not resolved, and why. */
    const json_t *implied_method; /* Of the verdicts that name none. */
    size_t done_count;
    size_t resolved;
};

static void work_free(struct work *work)
{
    json_decref(work->stuck);
    json_decref(work->others);
    json_decref(work->calls);
    json_decref(work->left);
}

static json_t *copy_of(const json_t *from, const char *const *names)
{
    json_t *copy = json_object();
    for (; *names; names++)
        json_copy_member(copy, from, *names);
    return copy;
}

static void leave(struct work *work, const json_t *claim, const char *why)
{
    json_t *entry = copy_of(claim, (const char *const[]){"method", "actorId", "key", NULL});
    json_object_set_new(entry, "why", json_string(why));
    json_array_append_new(work->left, entry);
}

static void keep(struct work *work, const json_t *claim)
{
    const json_t *state = json_object_get(claim, "state");
    const char *key = json_get_text(claim, "key");
    bool is_stuck = json_text_is(state, "lapsed") || json_text_is(state, "outcome_unknown");
    json_t *claims = is_stuck ? work->stuck : work->others;
    if (!key)
        return;
    if (!json_object_get(claims, key))
        json_object_set_new(claims, key, json_array());
    json_array_append_new(json_object_get(claims, key),
                          copy_of(claim, (const char *const[]){"method", "actorId", "key", "state",
                                                               "version", "leaseExpiresAt", NULL}));
}

static char *list(struct work *work, const char *state)
{
    struct claims_session *session = work->session;
    session->options.limit = BATCH_LIMIT;
    session->options.state = state;
    const char *cursor = NULL;
    do {
        char *error = claims_ask_for_page(session, cursor);
        if (error)
            return error;
        const json_t *claims = json_object_get(session->answer.data, "claims");
        for (size_t i = 0; i < json_array_size(claims); i++)
            keep(work, json_array_get(claims, i));
        show_progress("Listing: %zu keys", json_object_size(work->stuck));
    } while ((cursor = json_get_text(session->answer.data, "cursor")));
    show_progress("%s", "");
    return NULL;
}

static void plan(struct work *work, const json_t *claim, const json_t *verdict)
{
    json_t *call =
        copy_of(claim, (const char *const[]){"method", "actorId", "key", "version", NULL});
    json_object_update(call, work->session->body);
    json_object_update_new(call, copy_of(verdict, (const char *const[]){"outcome", "version",
                                                                        "reason", "result", NULL}));
    bool is_done = json_text_is(json_object_get(call, "outcome"), "done");
    if (is_done && !json_object_get(call, "result"))
        json_object_set_new(call, "resultOmitted", json_true());
    work->done_count += is_done;
    json_array_append_new(work->calls, call);
}

static bool agrees(const json_t *verdict, const json_t *claim, const char *name)
{
    return !json_has(verdict, name) ||
           json_equal(json_object_get(verdict, name), json_object_get(claim, name));
}

static bool may_mean(const json_t *verdict, const json_t *claim)
{
    return agrees(verdict, claim, "method") && agrees(verdict, claim, "actorId");
}

static void leave_unmatched(struct work *work, const json_t *verdict)
{
    const json_t *others = json_object_get(work->others, json_get_text(verdict, "key"));
    for (size_t i = 0; i < json_array_size(others); i++) {
        const json_t *claim = json_array_get(others, i);
        if (!may_mean(verdict, claim))
            continue;
        if (!json_text_is(json_object_get(claim, "state"), "reopened"))
            leave(work, claim, "it is still running");
        else if (json_text_is(json_object_get(verdict, "outcome"), "done"))
            leave(work, claim, "it was resolved as not done, so its work will run again");
        else
            leave(work, claim, "it was already resolved as not done");
        return;
    }
    const struct claims_options *options = &work->session->options;
    leave(work, verdict,
          options->method || options->actor || options->key
              ? "it is not stuck, or the filters leave it out"
              : "it is not stuck");
}

/* Methods share keys, such as an order's id. One of them may have finished while the other is
 * stuck, and must not get the other's verdict. */
static char *check_one_method(struct work *work, const json_t *verdict, const json_t *claim)
{
    const json_t *method = json_object_get(claim, "method");
    if (!claim || json_has(verdict, "method"))
        return NULL;
    if (work->implied_method && !json_equal(work->implied_method, method))
        return memory_format("nothing was changed: the key on line %" PRId64
                             " is stuck under another method than those before it. Add --method, "
                             "or that column",
                             json_get_integer(verdict, "line", 0));
    work->implied_method = method;
    return NULL;
}

static bool contradicts(const json_t *earlier, const json_t *verdict)
{
    const json_t *first = json_object_get(earlier, "result");
    const json_t *second = json_object_get(verdict, "result");
    return !agrees(earlier, verdict, "outcome") ||
           ((first || second) && !json_equal(first, second));
}

/* "Not done" says nothing of what a holder did after the file was written. */
static char *plan_verdict(struct work *work, json_t *verdict)
{
    const json_t *candidates = json_object_get(work->stuck, json_get_text(verdict, "key"));
    int64_t line = json_get_integer(verdict, "line", 0);
    json_t *claim = NULL;
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        json_t *other = json_array_get(candidates, i);
        if (!may_mean(verdict, other))
            continue;
        if (claim)
            return memory_format(
                "nothing was changed: the key on line %" PRId64
                " is stuck under several methods or actors. Add --method or --actor, or those columns",
                line);
        claim = other;
    }
    char *error = check_one_method(work, verdict, claim);
    if (error)
        return error;
    const json_t *earlier = json_object_get(claim, "verdict");
    if (earlier && contradicts(earlier, verdict))
        return memory_format("nothing was changed: line %" PRId64 " contradicts line %" PRId64,
                             line, json_get_integer(earlier, "line", 0));
    if (earlier)
        return NULL;
    if (!claim)
        leave_unmatched(work, verdict);
    else if (json_text_is(json_object_get(verdict, "outcome"), "not_done") &&
             json_get_instant(claim, "leaseExpiresAt", 0) - FILE_TIME_SLACK_MS >
                 json_get_integer(verdict, "writtenAt", INT64_MAX))
        leave(work, claim, "its holder may have done the work after the file was written");
    else
        plan(work, claim, verdict);
    json_object_set(claim, "verdict", verdict);
    return NULL;
}

static char *plan_all(struct work *work)
{
    json_t *verdicts = work->session->verdicts;
    char *error = NULL;
    for (size_t i = 0; i < json_array_size(verdicts) && !error; i++)
        error = plan_verdict(work, json_array_get(verdicts, i));
    const char *key;
    json_t *claims;
    json_object_foreach(verdicts ? NULL : work->stuck, key, claims)
        for (size_t i = 0; i < json_array_size(claims); i++)
            plan(work, json_array_get(claims, i), NULL);
    return error;
}

static void print_methods(const struct work *work)
{
    json_auto_t *counts = json_object();
    for (size_t i = 0; i < json_array_size(work->calls); i++) {
        const char *method = json_get_text(json_array_get(work->calls, i), "method");
        if (method)
            json_object_set_new(counts, method,
                                json_integer(json_get_integer(counts, method, 0) + 1));
    }
    const char *method;
    json_t *count;
    json_object_foreach(counts, method, count) {
        auto_buffer name = {0};
        printable_text(&name, bytes_from(method));
        fprintf(stderr, "  %" JSON_INTEGER_FORMAT " of %s\n", json_integer_value(count), name.data);
    }
}

static char *confirm(const struct work *work)
{
    size_t count = json_array_size(work->calls);
    fprintf(
        stderr,
        "%zu claims to resolve: %zu as done, and %zu as not done, whose work may then run again.\n",
        count, work->done_count, count - work->done_count);
    print_methods(work);
    if (!count || work->session->options.yes)
        return NULL;
    fputs("Go on? [y/N] ", stderr);
    char word[8] = "";
    if (!fgets(word, sizeof word, stdin))
        return memory_format("nothing was changed: nobody answered. In a script, add --yes");
    word[strcspn(word, "\r\n")] = '\0';
    return !strcasecmp(word, "y") || !strcasecmp(word, "yes")
               ? NULL
               : memory_format("nothing was changed");
}

static char *explain_refusal(const json_t *result)
{
    const json_t *details = json_object_get(result, "details");
    const json_t *issue = json_array_get(json_object_get(details, "issues"), 0);
    const char *state = json_get_text(details, "state");
    const char *path = json_get_text(issue, "path");
    const char *message = json_get_text(issue, "message");
    const char *error = json_get_text(result, "error");
    if (state)
        return memory_format("it has moved on, and is now %s", state);
    return path && message ? memory_format("%s: %s", path, message)
                           : memory_format("%s", error ? error : "it was refused");
}

/* Adds to `again` the calls that may do better later. */
static void hear(struct work *work, const json_t *calls, json_t *again)
{
    const json_t *results = json_object_get(work->session->answer.data, "results");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *result = json_array_get(results, i);
        int64_t status = json_get_integer(result, "status", 503);
        auto_free char *why = status == 200 ? NULL : explain_refusal(result);
        if (status == 200)
            work->resolved++;
        else if (status == 503 || status == 429)
            json_array_append(again, json_array_get(calls, i));
        else
            leave(work, json_array_get(calls, i), why);
    }
}

static char *send_batch(struct work *work, json_t *calls)
{
    json_auto_t *rest = json_incref(calls);
    int64_t patience_ms = work->session->options.timeout_ms;
    for (int64_t deadline = monotonic_ms() + patience_ms; monotonic_ms() < deadline;) {
        size_t count = json_array_size(rest);
        json_auto_t *body = json_pack("{so}", "calls", rest);
        rest = json_array();
        char *error = claims_ask(work->session, "/idempotency/batch", body);
        if (error)
            return error;
        hear(work, json_object_get(body, "calls"), rest);
        if (!json_array_size(rest))
            return NULL;
        if (json_array_size(rest) < count)
            deadline = monotonic_ms() + patience_ms;
        sleep_us(RETRY_PAUSE_US);
    }
    return memory_format("Semel stayed unavailable");
}

static char *send_all(struct work *work)
{
    size_t count = json_array_size(work->calls);
    for (size_t next = 0; next < count;) {
        json_auto_t *calls = json_array();
        auto_buffer text = {0};
        size_t first = next;
        for (; next < count && next - first < BATCH_CALLS && text.size < BATCH_BYTES; next++) {
            json_array_append(calls, json_array_get(work->calls, next));
            json_write(&text, json_array_get(work->calls, next));
        }
        auto_free char *error = send_batch(work, calls);
        if (error)
            return memory_format("%s. It stopped after %zu of %zu", error, first, count);
        show_progress("Resolving: %zu of %zu", next, count);
        if (!isatty(STDERR_FILENO) && next / PROGRESS_STEP > first / PROGRESS_STEP)
            fprintf(stderr, "Resolving: %zu of %zu\n", next, count);
    }
    show_progress("%s", "");
    return NULL;
}

static void report(const struct work *work)
{
    auto_buffer text = {0};
    if (work->session->options.json) {
        json_auto_t *all =
            json_pack("{sI sO}", "resolved", (json_int_t)work->resolved, "left", work->left);
        printable_json(&text, all);
        puts(text.data);
        return;
    }
    for (size_t i = 0; i < json_array_size(work->left); i++) {
        const json_t *claim = json_array_get(work->left, i);
        static const char *const names[] = {"method", "actorId", "key", "why"};
        buffer_text(&text, "Left alone:");
        for (size_t part = 0; part < COUNT(names); part++) {
            buffer_text(&text, part == COUNT(names) - 1       ? ": "
                               : json_has(claim, names[part]) ? " "
                                                              : "");
            printable_text(&text, json_get_bytes(claim, names[part]));
        }
        buffer_char(&text, '\n');
    }
    printf("%sResolved %zu.\n", text.size ? text.data : "", work->resolved);
}

char *claims_resolve_many(struct claims_session *session)
{
    CLEANUP(work_free)
    struct work work = {session, json_object(), json_object(), json_array(), json_array()};
    char *error = list(&work, session->options.state);
    if (!error && session->verdicts)
        error = list(&work, "reopened");
    if (error || (error = plan_all(&work)) || (error = confirm(&work)))
        return error;
    error = send_all(&work);
    report(&work);
    size_t left = json_array_size(work.left);
    return error || !left ? error : memory_format("%zu were left alone", left);
}
