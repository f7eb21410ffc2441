#include "cli/client/transfer.h"

#include "base/instant.h"
#include "cli/commands.h"
#include "cli/table.h"

#include <inttypes.h>
#include <signal.h>

enum {
    TRIES = 5, /* Each may cost the server a whole import or export. */
    PROGRESS_EVERY_MS = 200,
};

static void show_sending(const struct remote_progress *progress, void *context)
{
    struct transfer *transfer = context;
    int64_t now = monotonic_ms();
    if (transfer->shown_ms && now - transfer->shown_ms < PROGRESS_EVERY_MS)
        return;
    transfer->shown_ms = now;
    const char *name = transfer->plan->name;
    if (progress->sent < progress->to_send)
        show_progress("%s: sending, %" PRId64 "%%", name, progress->sent * 100 / progress->to_send);
    else if (progress->received < progress->to_receive)
        show_progress("%s: receiving, %" PRId64 "%%", name,
                      progress->received * 100 / progress->to_receive);
    else
        show_progress("%s: the server is at work, %" PRId64 " s", name,
                      (now - transfer->started_ms) / SECOND_MS);
}

static char *explain(const struct transfer *transfer)
{
    const struct remote_answer *answer = &transfer->answer;
    const json_t *issues = json_object_get(json_object_get(answer->body, "details"), "issues");
    if (!json_array_size(issues))
        return memory_format("%s", answer->message);
    struct buffer text = {0};
    buffer_format(&text, "nothing was %sed.", transfer->plan->name);
    for (size_t i = 0; i < json_array_size(issues); i++) {
        const json_t *issue = json_array_get(issues, i);
        buffer_text(&text, "\n  ");
        if (json_get_integer(issue, "line", 0))
            buffer_format(&text, "line %" PRId64 ": ", json_get_integer(issue, "line", 0));
        route_flags_add_issue(&text, &transfer->plan->flags, issue);
    }
    return text.data;
}

char *transfer_call(struct transfer *transfer, struct remote_request request)
{
    auto_buffer target = {0};
    buffer_format(&target, "/%s", transfer->plan->name);
    route_flags_add_query(&target, transfer->parameters);
    transfer->started_ms = monotonic_ms();
    request.target = target.data;
    request.actor = transfer->options.actor;
    request.deadline_ms = transfer->started_ms + transfer->options.timeout_ms;
    request.on_progress = show_sending;
    request.context = transfer;
    remote_answer_free(&transfer->answer);
    transfer->answer = (struct remote_answer){0};
    remote_insist(transfer->remote, &request, &transfer->insistence, &transfer->answer);
    show_progress("%s", "");
    return transfer->answer.message ? explain(transfer) : NULL;
}

static void transfer_free(struct transfer *transfer)
{
    json_decref(transfer->parameters);
    remote_answer_free(&transfer->answer);
    remote_close(&transfer->remote);
}

static char *read_words(struct transfer *transfer, const struct flag_rest *rest)
{
    transfer->file = rest->words[0];
    if (transfer->plan->takes_file && (!transfer->file || rest->words[1] || rest->wants_version))
        return memory_format("name one file, or - for stdin");
    if (!transfer->plan->takes_file && (transfer->file || rest->wants_version))
        return memory_format("it takes only its own flags, such as --output");
    return NULL;
}

int transfer_run(const struct transfer_plan *plan, int count, char **arguments)
{
    CLEANUP(transfer_free) struct transfer transfer = {plan, .insistence = {TRIES}};
    struct flag_rest rest;
    auto_free char *error = route_flags_read(&plan->flags, count, arguments, &transfer.options,
                                             &transfer.parameters, &rest);
    if (rest.wants_help)
        return COMMAND_WANTS_HELP;
    if (error || (error = read_words(&transfer, &rest))) {
        fprintf(stderr, "semel: %s (see semel %s --help)\n", error, plan->name);
        return EXIT_USAGE;
    }
    /* A limit on the size of files then fails a write, which can be undone, and not the process. */
    signal(SIGXFSZ, SIG_IGN);
    if (!(error = remote_open(transfer.options.data_dir, &transfer.remote)))
        error = plan->perform(&transfer);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !error)
        error = memory_format("cannot write to stdout");
    if (error)
        fprintf(stderr, "semel: %s\n", error);
    return error ? EXIT_FAILURE : transfer.status;
}
