#include "cli/flags.h"

#include "base/buffer.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>

enum {
    OPTION_HELP = 'h',
    OPTION_VERSION = 'V',
    OPTION_FIRST = 256,
};

/* NULL if the flag has none. The caller frees it. */
static char *variable_of(const struct flag_table *table, const struct flag *flag)
{
    if (!(flag->group & table->variables))
        return NULL;
    char *name = memory_format("SEMEL_%s", flag->name);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return name;
}

/* `origin` names the flag or the variable, for the message. */
static char *assign(void *values, const struct flag *flag, const char *text, const char *origin)
{
    void *target = (char *)values + flag->offset;
    if (flag->type == FLAG_TEXT) {
        *(const char **)target = text;
        return *text ? NULL : memory_format("%s must not be empty", origin);
    }
    if (flag->type == FLAG_SWITCH) {
        bool on = *(bool *)target = !strcasecmp(text, "true") || !strcmp(text, "1");
        return on || !strcasecmp(text, "false") || !strcmp(text, "0")
                   ? NULL
                   : memory_format("%s must be true or false", origin);
    }
    char *end;
    errno = 0;
    int64_t value = *(int64_t *)target = strtoll(text, &end, 10);
    if (*text && !*end && !errno && value >= flag->min && value <= flag->max)
        return NULL;
    return memory_format("%s must be an integer from %" PRId64 " to %" PRId64, origin, flag->min,
                         flag->max);
}

/* The caller frees them. */
static struct option *options_of(const struct flag_table *table, unsigned groups)
{
    struct option *options = memory_zeroed(table->count + 3, sizeof *options);
    struct option *next = options;
    bool has_version = false;
    for (size_t i = 0; i < table->count; i++) {
        const struct flag *flag = &table->list[i];
        if (!(flag->group & groups))
            continue;
        has_version |= !strcmp(flag->name, "version");
        *next++ = (struct option){flag->name,
                                  flag->type == FLAG_SWITCH ? optional_argument : required_argument,
                                  NULL, OPTION_FIRST + (int)i};
    }
    *next++ = (struct option){"help", no_argument, NULL, OPTION_HELP};
    if (!has_version)
        *next = (struct option){"version", no_argument, NULL, OPTION_VERSION};
    return options;
}

static char *describe_mistake(int code, const char *word)
{
    if (code == '?' && optopt && optopt < OPTION_FIRST && optopt != OPTION_HELP &&
        optopt != OPTION_VERSION)
        return memory_format("-%c is not a flag", optopt);
    /* Without its value, which may be a secret. */
    return memory_format("%.*s %s", (int)strcspn(word, "="), word,
                         code == ':' ? "needs a value" : "is not a flag");
}

static char *read_given(const struct flag_table *table, unsigned groups, int count,
                        char **arguments, const char **given, struct flag_rest *rest)
{
    auto_free struct option *options = options_of(table, groups);
    opterr = 0;
    optind = 0;
    for (int code; (code = getopt_long(count, arguments, ":hV", options, NULL)) != -1;) {
        if (code == '?' || code == ':')
            return describe_mistake(code, arguments[optind - 1]);
        rest->wants_help |= code == OPTION_HELP;
        rest->wants_version |= code == OPTION_VERSION;
        if (code >= OPTION_FIRST)
            given[code - OPTION_FIRST] = optarg ? optarg : "true";
    }
    rest->words = arguments + optind;
    return NULL;
}

char *flags_read(const struct flag_table *table, unsigned groups, int count, char **arguments,
                 void *values, struct flag_rest *rest)
{
    auto_free const char **given = (const char **)memory_zeroed(table->count, sizeof *given);
    *rest = (struct flag_rest){0};
    char *error = read_given(table, groups, count, arguments, given, rest);
    for (size_t i = 0; i < table->count && !error; i++) {
        const struct flag *flag = &table->list[i];
        if (!(flag->group & groups))
            continue;
        auto_free char *name = memory_format("--%s", flag->name);
        auto_free char *variable = variable_of(table, flag);
        const char *inherited = variable ? getenv(variable) : NULL;
        if (given[i])
            error = assign(values, flag, given[i], name);
        else if (inherited && *inherited)
            error = assign(values, flag, inherited, variable);
        else if (flag->fallback)
            error = assign(values, flag, flag->fallback, name);
    }
    return error;
}

char *flags_read_before_command(const struct flag_table *table, unsigned groups, int count,
                                char **arguments, void *values, struct flag_rest *rest,
                                char ***command)
{
    /* Cut first, or `--key $UNSET -- COMMAND` would take the dashes for its value. */
    int own = 1;
    while (own < count && strcmp(arguments[own], "--") != 0)
        own++;
    *command = arguments + own + (own < count);
    char *error = flags_read(table, groups, own, arguments, values, rest);
    if (!error && rest->words < arguments + own)
        return memory_format("put -- between the flags and the command");
    return !error && rest->wants_version && !rest->wants_help
               ? memory_format("--version is not a flag of this command")
               : error;
}

void flags_describe(FILE *out, const struct flag_table *table, unsigned groups)
{
    for (const struct flag *flag = table->list; flag < table->list + table->count; flag++) {
        if (!(flag->group & groups))
            continue;
        auto_free char *variable = variable_of(table, flag);
        const char *value = flag->type == FLAG_TEXT      ? " TEXT"
                            : flag->type == FLAG_INTEGER ? " N"
                            : flag->fallback             ? "[=true|false]"
                                                         : "";
        fprintf(out, "  --%s%s%s%s\n      %s", flag->name, value, variable ? ", " : "",
                variable ? variable : "", flag->help);
        if (flag->fallback)
            fprintf(out, " (default %s)", flag->fallback);
        fputs("\n", out);
    }
}
