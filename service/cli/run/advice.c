#include "cli/run/advice.h"

#include "base/text.h"
#include "cli/client/insist.h"
#include "cli/client/printable.h"

#include <stdarg.h>
#include <stdio.h>

static const char token_advice[] =
    " The token needs the scope idempotency, and must allow this --method and --actor.";

int advice_say(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *line = NULL;
    memory_require(vasprintf(&line, format, arguments) >= 0);
    va_end(arguments);
    fprintf(stderr, "semel run: %s\n", line);
    return status;
}

/* Quoted for a shell. The flags have been checked for control characters. */
static void add_flag(struct buffer *out, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_format(out, " --%s='", name);
    for (; *value; value++)
        buffer_add(out, *value == '\'' ? bytes_from("'\\''") : (struct bytes){value, 1});
    buffer_char(out, '\'');
}

/* With the version that an answer has shown, the commands are whole. */
static char *how_to_resolve(const struct runner *runner, const char *version)
{
    auto_buffer entry = {0};
    add_flag(&entry, "method", runner->job->method);
    add_flag(&entry, "actor", runner->actor);
    add_flag(&entry, "key", runner->entry.key);
    add_flag(&entry, "data-dir", runner->job->data_dir);
    if (!version || !text_is_utf8(bytes_from(version)) || text_has_control(bytes_from(version)))
        return memory_format(
            "Find out whether the job took effect. This shows how to settle it:\n  semel claims show%s",
            entry.data);
    add_flag(&entry, "version", version);
    return memory_format("Find out whether the job took effect. If it did:\n"
                         "  semel claims resolve%s --outcome done --result-omitted\n"
                         "If it did not:\n"
                         "  semel claims resolve%s --outcome not_done",
                         entry.data, entry.data);
}

char *advice_on_lapse(const struct runner *runner)
{
    if (runner->job->check)
        return memory_format("The next caller asks the check.");
    if (!runner->holds)
        return memory_format("The next caller runs the command again.");
    auto_free char *how = how_to_resolve(runner, NULL);
    return memory_format("The key is held, so nobody runs the command again. %s", how);
}

static char *advice_on_unknown(const struct runner *runner, const json_t *details)
{
    auto_free char *how = how_to_resolve(runner, json_get_text(details, "version"));
    auto_buffer why = {0};
    struct bytes error = json_get_bytes(details, "error");
    printable_text(&why, error.size ? error : bytes_from("its holder went silent"));
    return memory_format("an earlier run did not finish (outcome_unknown): %s. %s", why.data, how);
}

char *advice_on_answer(const struct runner *runner, const struct remote_answer *answer)
{
    if (remote_refused_with(answer, "outcome_unknown"))
        return advice_on_unknown(runner, json_object_get(answer->body, "details"));
    if (remote_refused_with(answer, "key_reuse_different_args"))
        return memory_format("this key belongs to another command line (key_reuse_different_args). "
                             "Use the same one on every host, or another --key.");
    /* Without an actor, a token that is not bound is told to name one, whatever else it lacks. */
    if (!runner->actor && remote_refused_with(answer, "validation_failed"))
        return memory_format("this token may not do that (forbidden).%s", token_advice);
    const char *advice = "";
    if (answer->status == 401)
        advice = " Check SEMEL_TOKEN.";
    else if (answer->status == 403)
        advice = token_advice;
    else if (answer->outcome != REMOTE_ANSWERED || answer->status >= 500)
        advice = " Check SEMEL_URL, and that Semel is ready.";
    const char *message = answer->message;
    return memory_format("%s%s%s", message, message[strlen(message) - 1] == '.' ? "" : ".", advice);
}
