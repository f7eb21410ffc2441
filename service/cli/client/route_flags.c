#include "cli/client/route_flags.h"

#include "base/text.h"
#include "call/dry_run.h"
#include "cli/client/printable.h"
#include "cli/client/remote.h"

#include <ctype.h>

#define AT(member) offsetof(struct route_options, member)

/* clang-format off */
static const struct flag shared_flags[] = {
    {"actor", 1, FLAG_TEXT, AT(actor), .help = "Whose records, unless the token is bound to an actor"},
    {"timeout-ms", 1, FLAG_INTEGER, AT(timeout_ms), "600000", 1, 86400000, "How long to try"},
    {"data-dir", 1, FLAG_TEXT, AT(data_dir), .help =
     "The folder of the `semel dev` to call, if it is not the default or SEMEL_DATA_DIR"},
};
/* clang-format on */

struct values {
    struct route_options options;
    union {
        const char *text;
        bool is_on;
    } parameters[];
};

/* The form's flags come first, and own their names and help. */
struct derived {
    struct buffer list;
    size_t parameters;
};

static char *flag_name(const char *field)
{
    struct buffer name = {0};
    for (const unsigned char *at = (const unsigned char *)field; *at; at++)
        buffer_format(&name, "%s%c", isupper(*at) ? "-" : "", tolower(*at));
    return name.data;
}

static char *flag_help(const struct field *field)
{
    const char *about = field->about ? field->about : field->help;
    if (!about)
        about = strcmp(field->name, DRY_RUN) ? "" : "Show what would happen, and write nothing.";
    struct buffer help = {0};
    buffer_text(&help, about);
    for (const char *const *choice = field->choices; choice && *choice; choice++)
        buffer_format(&help, "%s%s", choice == field->choices ? "\n      One of: " : ", ", *choice);
    if (field->type == &field_instant)
        buffer_text(&help, " As in 2026-03-01T00:00:00+01:00.");
    return help.data;
}

static struct flag_table derive(const struct route_flags *flags, struct derived *out)
{
    form_foreach(flags->form, field) {
        const struct flag flag = {
            flag_name(field->name), 1, field->type == &field_boolean ? FLAG_SWITCH : FLAG_TEXT,
            offsetof(struct values, parameters[out->parameters]), .help = flag_help(field)};
        buffer_add(&out->list, BYTES_OF(flag));
        out->parameters++;
    }
    for (size_t i = 0; i < flags->own.count; i++)
        buffer_add(&out->list, BYTES_OF(flags->own.list[i]));
    buffer_add(&out->list, BYTES_OF(shared_flags));
    return (struct flag_table){(const struct flag *)out->list.data,
                               out->list.size / sizeof(struct flag)};
}

static void derived_free(struct derived *derived)
{
    const struct flag *list = (const struct flag *)derived->list.data;
    for (size_t i = 0; i < derived->parameters; i++) {
        free((char *)list[i].name);
        free((char *)list[i].help);
    }
    buffer_free(&derived->list);
}

/* As the route reads it from a query. */
static json_t *typed(const struct field *field, const char *text)
{
    json_t *number = field->type == &field_integer ? json_read(bytes_from(text), NULL, NULL) : NULL;
    return number ? number : json_string(text);
}

static char *check_parameters(const struct route_flags *flags, const struct values *values,
                              json_t *parameters)
{
    auto_issues issues = {0};
    size_t next = 0;
    form_foreach(flags->form, field) {
        size_t i = next++;
        const char *text = field->type == &field_boolean ? NULL : values->parameters[i].text;
        if (text && !text_is_utf8(bytes_from(text)))
            issues_add(&issues, field->name, "invalid_text", "Must be UTF-8.");
        else if (text)
            json_object_set_new(parameters, field->name, typed(field, text));
        else if (field->type == &field_boolean && values->parameters[i].is_on)
            json_object_set_new(parameters, field->name, json_true());
    }
    form_check(flags->form, parameters, &issues);
    struct buffer message = {0};
    for (size_t i = 0; i < issues_count(&issues); i++) {
        buffer_text(&message, i ? " " : "");
        route_flags_add_issue(&message, flags, json_array_get(issues.list, i));
    }
    return message.data;
}

/* HTTP would drop a space at either end, and so name another actor. */
static bool fits_a_header(const char *text)
{
    return !text || (text_is_utf8(bytes_from(text)) && !text_has_control(bytes_from(text)) &&
                     *text != ' ' && text[strlen(text) - 1] != ' ');
}

char *route_flags_read(const struct route_flags *flags, int count, char **arguments,
                       struct route_options *options, json_t **parameters, struct flag_rest *rest)
{
    CLEANUP(derived_free) struct derived derived = {0};
    struct flag_table table = derive(flags, &derived);
    auto_free struct values *values =
        memory_zeroed(1, sizeof *values + derived.parameters * sizeof *values->parameters);
    char *error = flags_read(&table, 1, count, arguments, values, rest);
    *options = values->options;
    *parameters = json_object();
    if (error)
        return error;
    if (!fits_a_header(options->actor) || !fits_a_header(options->charset))
        return memory_format("%s must be one line of UTF-8, with no space at either end",
                             fits_a_header(options->actor) ? "--charset" : "--actor");
    return check_parameters(flags, values, *parameters);
}

void route_flags_describe(FILE *out, const struct route_flags *flags)
{
    CLEANUP(derived_free) struct derived derived = {0};
    struct flag_table table = derive(flags, &derived);
    flags_describe(out, &table, 1);
}

void route_flags_add_query(struct buffer *target, json_t *parameters)
{
    const char *name;
    json_t *value;
    json_object_foreach(parameters, name, value) {
        auto_buffer literal = {0};
        json_write(&literal, value);
        remote_add_parameter(target, name,
                             json_is_string(value) ? json_string_value(value) : literal.data);
    }
}

char *route_flags_name(const struct route_flags *flags, const char *path)
{
    if (!path)
        return NULL;
    if (!strcmp(path, "Semel-Actor"))
        return memory_format("--actor");
    bool is_known = form_find(flags->form, path) != NULL;
    for (size_t i = 0; i < flags->own.count; i++)
        is_known |= !strcmp(path, flags->own.list[i].name);
    auto_free char *name = is_known ? flag_name(path) : NULL;
    return name ? memory_format("--%s", name) : NULL;
}

static void add_list(struct buffer *out, const char *title, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        buffer_text(out, i ? ", " : title);
        printable_text(out, json_text(json_array_get(list, i)));
    }
}

void route_flags_add_issue(struct buffer *out, const struct route_flags *flags, const json_t *issue)
{
    struct bytes path = json_get_bytes(issue, "path");
    auto_free char *flag = flags ? route_flags_name(flags, path.data) : NULL;
    printable_text(out, flag ? bytes_from(flag) : path);
    buffer_text(out, path.size ? ": " : "");
    printable_text(out, json_get_bytes(issue, "message"));
    add_list(out, " One of: ", json_object_get(issue, "choices"));
    if (json_has(issue, "column") && !bytes_equal(json_get_bytes(issue, "column"), path)) {
        buffer_text(out, "\n    Header: ");
        printable_text(out, json_get_bytes(issue, "column"));
    }
    add_list(out, "\n    Values: ", json_object_get(issue, "values"));
    add_list(out, "\n    Headers for --mapping: ", json_object_get(issue, "columns"));
    add_list(out, "\n    Fields: ", json_object_get(issue, "fields"));
}
