#include "cli/client/export.h"

#include "cli/client/whole_file.h"
#include "files/export/export.h"

#include <errno.h>

static const struct flag flags[] = {
    {"output", 1, FLAG_TEXT, offsetof(struct route_options, output),
     .help = "The file to write, in place of stdout"},
};

static char *fetch_and_save(struct transfer *transfer, FILE *held)
{
    bool is_fhir = json_text_is(json_object_get(transfer->parameters, "format"), "fhir");
    char *error = transfer_call(
        transfer, (struct remote_request){.download = held,
                                          .media = is_fhir ? EXPORT_FHIR_MEDIA : EXPORT_CSV_MEDIA});
    const char *path = transfer->options.output;
    bool to_stdout = !path || !strcmp(path, "-");
    if (error || (to_stdout ? whole_file_print(held) : whole_file_save(held, path)))
        return error;
    return memory_format("cannot write to %s: %s", to_stdout ? "stdout" : path, strerror(errno));
}

static char *perform(struct transfer *transfer)
{
    FILE *held = whole_file_hold();
    if (!held)
        return memory_format("cannot make a file in TMPDIR: %s", strerror(errno));
    char *error = fetch_and_save(transfer, held);
    fclose(held);
    return error;
}

static const struct transfer_plan plan = {
    "export", {&export_form, {flags, COUNT(flags)}}, .perform = perform};

int command_export(int count, char **arguments)
{
    return transfer_run(&plan, count, arguments);
}

void export_describe(FILE *out)
{
    route_flags_describe(out, &plan.flags);
}
