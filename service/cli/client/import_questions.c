#include "cli/client/import_questions.h"

#include "base/text.h"
#include "cli/client/printable.h"

#include <unistd.h>

enum {
    ANSWER_LIMIT = 1024
};

/* A new string, which may be empty. NULL at the end of the input. */
static json_t *prompt(const struct buffer *question)
{
    char line[ANSWER_LIMIT];
    fprintf(stderr, "%s> ", question->data);
    if (!fgets(line, sizeof line, stdin))
        return NULL;
    struct bytes answer = text_trim(bytes_from(line));
    return text_is_utf8(answer) ? json_from_bytes(answer) : NULL;
}

/* A field, or a measurement's type and unit with a space between them. */
static json_t *target_of(const json_t *answer)
{
    const char *text = json_string_value(answer);
    const char *space = strchr(text, ' ');
    if (!space)
        return json_string(*text ? text : "ignore");
    return json_pack("{ss% so}", "type", text, (size_t)(space - text), "unit",
                     json_from_bytes(text_trim(bytes_from(space))));
}

static bool ask_column(json_t *mapping, const json_t *column, bool may_be_empty)
{
    auto_buffer question = {0};
    printable_text(&question, json_text(column));
    json_auto_t *answer = prompt(&question);
    if (!answer || (!may_be_empty && !json_string_length(answer)))
        return false;
    json_object_set_new(mapping, json_string_value(column), target_of(answer));
    return true;
}

static bool ask_mapping(json_t *parameters, const json_t *issue)
{
    json_auto_t *mapping = json_read(json_get_bytes(parameters, "mapping"), NULL, NULL);
    if (!mapping)
        mapping = json_object();
    const json_t *columns = json_object_get(issue, "columns");
    fprintf(stderr, "Type a field, or a measurement's type and unit, as in `weight kg`.%s\n",
            columns ? " Enter alone ignores the column." : "");
    bool is_answered = columns || ask_column(mapping, json_object_get(issue, "column"), false);
    for (size_t i = 0; is_answered && i < json_array_size(columns); i++)
        is_answered = ask_column(mapping, json_array_get(columns, i), true);
    auto_buffer text = {0};
    json_write(&text, mapping);
    json_object_set_new(parameters, "mapping", json_from_bytes(buffer_bytes(&text)));
    return is_answered;
}

static bool is_of_columns(const json_t *issue)
{
    return json_has(issue, "columns") ||
           (json_text_is(json_object_get(issue, "path"), "mapping") && json_has(issue, "column"));
}

static bool is_question(const struct transfer *transfer, const json_t *issue)
{
    const char *path = json_get_text(issue, "path");
    if (json_text_is(json_object_get(issue, "code"), "unknown_column"))
        return false;
    return is_of_columns(issue) || (path && form_find(transfer->plan->flags.form, path) &&
                                    json_text_is(json_object_get(issue, "code"), "required"));
}

static bool ask(struct transfer *transfer, const json_t *issue)
{
    auto_buffer question = {0};
    route_flags_add_issue(&question, &transfer->plan->flags, issue);
    buffer_char(&question, '\n');
    if (is_of_columns(issue)) {
        fputs(question.data, stderr);
        return ask_mapping(transfer->parameters, issue);
    }
    json_auto_t *answer = prompt(&question);
    return json_string_length(answer) &&
           !json_object_set(transfer->parameters, json_get_text(issue, "path"), answer);
}

bool import_questions_ask(struct transfer *transfer)
{
    const json_t *issues =
        json_object_get(json_object_get(transfer->answer.body, "details"), "issues");
    bool may_ask = json_array_size(issues) && isatty(STDIN_FILENO) && isatty(STDERR_FILENO) &&
                   strcmp(transfer->file, "-") != 0;
    for (size_t i = 0; may_ask && i < json_array_size(issues); i++)
        may_ask = is_question(transfer, json_array_get(issues, i));
    for (size_t i = 0; may_ask && i < json_array_size(issues); i++)
        may_ask = ask(transfer, json_array_get(issues, i));
    return may_ask;
}
