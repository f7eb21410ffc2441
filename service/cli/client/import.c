#include "cli/client/import.h"

#include "call/dry_run.h"
#include "cli/client/import_questions.h"
#include "cli/client/import_view.h"
#include "cli/commands.h"
#include "files/import/import.h"

#include <errno.h>

enum {
    EXIT_ROWS_LEFT = 3,
    ANSWER_LIMIT = 128 << 20, /* Above the server's limit for a report. */
};

#define AT(member) offsetof(struct route_options, member)

static const struct flag flags[] = {
    {"charset", 1, FLAG_TEXT, AT(charset),
     .help = "The file's encoding if it is not UTF-8, such as windows-1252 or utf-16"},
    {"json", 1, FLAG_SWITCH, AT(json), .help = "Print the API's data, as one line of JSON"},
};

static char *read_upload(const char *path, struct buffer *out)
{
    buffer_text(out, "");
    if (!read_input(path, IMPORT_LIMIT, out))
        return memory_format("cannot read %s: %s", path, strerror(errno));
    return out->size > IMPORT_LIMIT
               ? memory_format("the file is larger than %d MiB. Split it by date",
                               IMPORT_LIMIT >> 20)
               : NULL;
}

static char *perform(struct transfer *transfer)
{
    auto_buffer file = {0};
    auto_free char *error = read_upload(transfer->file, &file);
    const char *charset = transfer->options.charset;
    auto_free char *media =
        memory_format("text/plain%s%s", charset ? "; charset=" : "", charset ? charset : "");
    struct remote_request request = {
        .upload = buffer_bytes(&file), .media = media, .answer_limit = ANSWER_LIMIT};
    if (!error)
        while ((error = transfer_call(transfer, request)) && import_questions_ask(transfer))
            free(error);
    const json_t *data = transfer->answer.data;
    if (!error && !json_is_array(json_object_get(data, "entries")))
        error = memory_format("the answer from %s lists no rows", remote_url(transfer->remote));
    bool may_have_landed =
        transfer->insistence.may_have_applied && !json_has(transfer->parameters, DRY_RUN);
    if (error)
        return memory_format(
            "%s%s", error,
            may_have_landed ? "\nIt may have been imported. The same command is safe to repeat."
                            : "");
    if (transfer->options.json)
        import_view_print_json(data);
    else
        import_view_print(data);
    if (may_have_landed)
        fputs("semel: the file was sent again after a failure, so rows that this command added "
              "may count as duplicates\n",
              stderr);
    transfer->status = import_view_needs_attention(data) ? EXIT_ROWS_LEFT : EXIT_SUCCESS;
    return NULL;
}

static const struct transfer_plan plan = {
    "import", {&import_form, {flags, COUNT(flags)}}, .takes_file = true, .perform = perform};

int command_import(int count, char **arguments)
{
    return transfer_run(&plan, count, arguments);
}

void import_describe(FILE *out)
{
    route_flags_describe(out, &plan.flags);
}
