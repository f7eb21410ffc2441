#include "cli/client/errand.h"

#include "base/instant.h"
#include "cli/commands.h"
#include "cli/table.h"

#include <inttypes.h>
#include <signal.h>

enum {
    TRIES = 5, /* Each may cost the server a whole import or export. */
    PROGRESS_EVERY_MS = 200,
};

static void show_transfer(const struct remote_progress *progress, void *context)
{
    struct errand *errand = context;
    int64_t now = monotonic_ms();
    if (errand->shown_ms && now - errand->shown_ms < PROGRESS_EVERY_MS)
        return;
    errand->shown_ms = now;
    const char *name = errand->plan->name;
    if (progress->sent < progress->to_send)
        show_progress("%s: sending, %" PRId64 "%%", name, progress->sent * 100 / progress->to_send);
    else if (progress->received < progress->to_receive)
        show_progress("%s: receiving, %" PRId64 "%%", name,
                      progress->received * 100 / progress->to_receive);
    else
        show_progress("%s: the server is at work, %" PRId64 " s", name,
                      (now - errand->started_ms) / SECOND_MS);
}

/* A server of an earlier version lacks the route, a parameter, or a value that our form has. */
static char *explain_age(const struct errand *errand)
{
    const struct remote_answer *answer = &errand->answer;
    auto_free char *command = memory_format("`semel %s`", errand->plan->name);
    if (remote_refused_with(answer, "not_found"))
        return remote_too_old(errand->remote, command);
    form_foreach(errand->plan->flags.form, field) {
        if (!remote_refused_field(answer, field->name, "unknown_field") &&
            !remote_refused_field(answer, field->name, "invalid_choice"))
            continue;
        auto_free char *flag = route_flags_name(&errand->plan->flags, field->name);
        auto_free char *what = memory_format("this %s", flag);
        return remote_too_old(errand->remote, what);
    }
    return NULL;
}

static char *explain(const struct errand *errand)
{
    const struct remote_answer *answer = &errand->answer;
    const json_t *issues = json_object_get(json_object_get(answer->body, "details"), "issues");
    char *age = explain_age(errand);
    if (age || !json_array_size(issues))
        return age ? age : memory_format("%s", answer->message);
    struct buffer text = {0};
    buffer_format(&text, "nothing was %sed.", errand->plan->name);
    for (size_t i = 0; i < json_array_size(issues); i++) {
        const json_t *issue = json_array_get(issues, i);
        buffer_text(&text, "\n  ");
        if (json_get_integer(issue, "line", 0))
            buffer_format(&text, "line %" PRId64 ": ", json_get_integer(issue, "line", 0));
        route_flags_add_issue(&text, &errand->plan->flags, issue);
    }
    return text.data;
}

char *errand_call(struct errand *errand, struct remote_request request)
{
    auto_buffer target = {0};
    buffer_format(&target, "/%s", errand->plan->name);
    route_flags_add_query(&target, errand->parameters);
    errand->started_ms = monotonic_ms();
    request.target = target.data;
    request.actor = errand->options.actor;
    request.deadline_ms = errand->started_ms + errand->options.timeout_ms;
    request.on_progress = show_transfer;
    request.context = errand;
    remote_insist(errand->remote, &request, &errand->insistence, &errand->answer);
    show_progress("%s", "");
    return errand->answer.message ? explain(errand) : NULL;
}

static void errand_free(struct errand *errand)
{
    json_decref(errand->parameters);
    remote_answer_free(&errand->answer);
    remote_close(&errand->remote);
}

static char *read_words(struct errand *errand, const struct flag_rest *rest)
{
    errand->file = rest->words[0];
    if (errand->plan->takes_file && (!errand->file || rest->words[1] || rest->wants_version))
        return memory_format("name one file, or - for stdin");
    if (!errand->plan->takes_file && (errand->file || rest->wants_version))
        return memory_format("it takes only its own flags, such as --output");
    return NULL;
}

int errand_run(const struct errand_plan *plan, int count, char **arguments)
{
    CLEANUP(errand_free) struct errand errand = {plan, .insistence = {TRIES}};
    struct flag_rest rest;
    auto_free char *error = route_flags_read(&plan->flags, count, arguments, &errand.options,
                                             &errand.parameters, &rest);
    if (rest.wants_help)
        return COMMAND_WANTS_HELP;
    if (error || (error = read_words(&errand, &rest))) {
        fprintf(stderr, "semel: %s (see semel %s --help)\n", error, plan->name);
        return EXIT_USAGE;
    }
    /* A limit on the size of files then fails a write, which can be undone, and not the process. */
    signal(SIGXFSZ, SIG_IGN);
    if (!(error = remote_open(errand.options.data_dir, &errand.remote)))
        error = plan->perform(&errand);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !error)
        error = memory_format("cannot write to stdout");
    if (error)
        fprintf(stderr, "semel: %s\n", error);
    return error ? EXIT_FAILURE : errand.status;
}
