#include "cli/client/claims.h"

#include "base/text.h"
#include "cli/client/claims_many.h"
#include "cli/client/claims_view.h"
#include "cli/client/printable.h"
#include "cli/client/verdicts.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/table.h"

#include <errno.h>

enum {
    CLAIMS_LIST = 1 << 0,
    CLAIMS_SHOW = 1 << 1,
    CLAIMS_RESOLVE = 1 << 2,
};

#define AT(member) offsetof(struct claims_options, member)
#define NAMING (CLAIMS_SHOW | CLAIMS_RESOLVE)
#define EVERY (CLAIMS_LIST | NAMING)

/* clang-format off */
static const struct flag flags[] = {
    {"state", CLAIMS_LIST, FLAG_TEXT, AT(state), .help =
     "Only in_progress, lapsed, outcome_unknown or reopened; or completed, which needs --actor"},
    {"method", CLAIMS_LIST, FLAG_TEXT, AT(method), .help = "Only the claims of this method"},
    {"actor", CLAIMS_LIST, FLAG_TEXT, AT(actor), .help = "Only the claims of this actor"},
    {"key", CLAIMS_LIST, FLAG_TEXT, AT(key), .help = "Only this key; with --actor, if completed too"},
    {"limit", CLAIMS_LIST, FLAG_INTEGER, AT(limit), "100", 1, 1000, "Claims in a page"},
    {"cursor", CLAIMS_LIST, FLAG_TEXT, AT(cursor), .help = "Go on after the page that gave this"},
    {"all", CLAIMS_LIST, FLAG_SWITCH, AT(all), .help = "Every page"},

    {"method", NAMING, FLAG_TEXT, AT(method), .help = "The claim's method"},
    {"actor", NAMING, FLAG_TEXT, AT(actor), .help = "Its actor, unless the token is bound to one"},
    {"key", NAMING, FLAG_TEXT, AT(key), .help = "Its key"},
    {"version", CLAIMS_RESOLVE, FLAG_TEXT, AT(version), .help =
     "The version that you saw before you looked at the outside system; not_done needs it"},
    {"outcome", CLAIMS_RESOLVE, FLAG_TEXT, AT(outcome), .help =
     "done, with one of the next three; or not_done, which lets the work run again"},
    {"result", CLAIMS_RESOLVE, FLAG_TEXT, AT(result), .help = "The JSON that retries get"},
    {"result-file", CLAIMS_RESOLVE, FLAG_TEXT, AT(result_file), .help =
     "A file with that JSON, or - for stdin"},
    {"result-omitted", CLAIMS_RESOLVE, FLAG_SWITCH, AT(result_omitted), .help = "Store no result"},
    {"reason", CLAIMS_RESOLVE, FLAG_TEXT, AT(reason), .help = "Why, for whoever looks later"},
    {"all", CLAIMS_RESOLVE, FLAG_SWITCH, AT(all), .help =
     "Every stuck claim that --state, --method, --actor and --key leave; it needs --reason"},
    {"from", CLAIMS_RESOLVE, FLAG_TEXT, AT(from), .help =
     "Instead, those in this CSV or JSON Lines file, which has each one's key and outcome"},
    {"state", CLAIMS_RESOLVE, FLAG_TEXT, AT(state), .help = "Only lapsed, or only outcome_unknown"},
    {"yes", CLAIMS_RESOLVE, FLAG_SWITCH, AT(yes), .help = "Do not ask before resolving many"},

    {"json", EVERY, FLAG_SWITCH, AT(json), .help = "Print the API's data, as one line of JSON"},
    {"timeout-ms", EVERY, FLAG_INTEGER, AT(timeout_ms), "10000", 1, 3600000,
     "How long to try for each answer"},
    {"data-dir", EVERY, FLAG_TEXT, AT(data_dir), .help =
     "The folder of the `semel dev` to call, if it is not the default or SEMEL_DATA_DIR"},
};
/* clang-format on */

static const struct flag_table claims_flags = {flags, COUNT(flags)};

void claims_describe_list(FILE *out)
{
    flags_describe(out, &claims_flags, CLAIMS_LIST);
}

void claims_describe_show(FILE *out)
{
    flags_describe(out, &claims_flags, CLAIMS_SHOW);
}

void claims_describe_resolve(FILE *out)
{
    flags_describe(out, &claims_flags, CLAIMS_RESOLVE);
}

static char *list(struct claims_session *session)
{
    struct claims_page_view view = {.as_json = session->options.json};
    for (const char *cursor = session->options.cursor;;) {
        char *error = claims_ask_for_page(session, cursor);
        if (error)
            return error;
        claims_view_page(&view, json_object_get(session->answer.data, "claims"));
        cursor = json_get_text(session->answer.data, "cursor");
        if (!cursor || !session->options.all || ferror(stdout)) {
            claims_view_end(&view, cursor);
            return NULL;
        }
    }
}

static char *show(struct claims_session *session)
{
    char *error = claims_ask(session, "/idempotency", session->body);
    if (error)
        return error;
    if (session->options.json)
        claims_view_json(session->answer.data);
    else
        claims_view_entry(session->answer.data);
    return NULL;
}

static char *explain_moved_on(const struct claims_session *session)
{
    struct buffer text = {0};
    buffer_text(&text, "nothing was changed (not_resolvable): the claim is now ");
    printable_text(&text,
                   json_get_bytes(json_object_get(session->answer.body, "details"), "state"));
    buffer_text(&text, ", and only one that is still lapsed or outcome_unknown at the version you "
                       "saw can be resolved. Look again with `semel claims show`");
    return text.data;
}

static char *take_present_version(struct claims_session *session)
{
    json_t *resolve = session->body;
    session->body = json_pack("{ss}", "op", "inspect");
    json_copy_member(session->body, resolve, "method");
    json_copy_member(session->body, resolve, "actorId");
    json_copy_member(session->body, resolve, "key");
    char *error = claims_ask(session, "/idempotency", session->body);
    json_decref(session->body);
    session->body = resolve;
    session->insistence.may_have_applied = false;
    json_copy_member(resolve, session->answer.data, "version");
    return error || json_has(resolve, "version")
               ? error
               : memory_format("there is no claim with that method, actor and key");
}

static char *resolve(struct claims_session *session)
{
    if (session->options.all || session->options.from)
        return claims_resolve_many(session);
    const struct remote_answer *answer = &session->answer;
    auto_free char *error = session->options.version ? NULL : take_present_version(session);
    error = error ? error : claims_ask(session, "/idempotency", session->body);
    bool has_moved_on = remote_refused_with(answer, "not_resolvable");
    if (session->options.json && (!error || has_moved_on))
        claims_view_json(has_moved_on ? answer->body : answer->data);
    if (has_moved_on)
        return explain_moved_on(session);
    if (error)
        return memory_format(
            "%s%s", error,
            session->insistence.may_have_applied
                ? "\nIt may have been resolved. The same command is safe to repeat."
                : "");
    if (!session->options.json)
        puts(strcmp(session->options.outcome, "done") != 0
                 ? "Resolved as not done. The next claim runs the work."
                 : "Resolved as done. Retries do not run the work.");
    return NULL;
}

static char *set_text(json_t *body, const char *member, const char *flag, const char *text)
{
    if (text && !text_is_utf8(bytes_from(text)))
        return memory_format("%s must be UTF-8", flag);
    if (text)
        json_object_set_new(body, member, json_from_bytes(bytes_from(text)));
    return NULL;
}

static char *name_claim(struct claims_session *session, const char *op)
{
    const struct claims_options *options = &session->options;
    if (!options->method || !options->key)
        return memory_format("--method and --key are needed");
    json_t *body = session->body = json_pack("{ss}", "op", op);
    char *error = set_text(body, "method", "--method", options->method);
    if (error || (error = set_text(body, "actorId", "--actor", options->actor)))
        return error;
    return set_text(body, "key", "--key", options->key);
}

static char *read_result_file(const char *path, struct buffer *out)
{
    if (!read_input(path, CLAIMS_RESULT_LIMIT, out))
        return memory_format("cannot read --result-file: %s", strerror(errno));
    return out->size > CLAIMS_RESULT_LIMIT
               ? memory_format("--result-file is larger than %d bytes", CLAIMS_RESULT_LIMIT)
               : NULL;
}

/* The result is sent as it was written, since retries get it byte for byte. */
static char *set_result(json_t *body, const struct claims_options *options)
{
    auto_buffer text = {0};
    buffer_text(&text, options->result ? options->result : "");
    char *error = options->result_file ? read_result_file(options->result_file, &text) : NULL;
    if (error)
        return error;
    struct json_fault fault;
    json_auto_t *value = json_read(buffer_bytes(&text), NULL, &fault);
    if (!value)
        return memory_format("the result is not JSON (line %d, column %d): %s", fault.line,
                             fault.column, fault.reason);
    json_object_set_new(body, "result", json_verbatim(text_trim(buffer_bytes(&text))));
    return NULL;
}

static char *prepare_show(struct claims_session *session)
{
    return name_claim(session, "inspect");
}

static char *set_outcome(json_t *body, const struct claims_options *options)
{
    bool is_done = options->outcome && !strcmp(options->outcome, "done");
    if (!is_done && (!options->outcome || strcmp(options->outcome, "not_done") != 0))
        return memory_format("--outcome must be done or not_done");
    /* Work that is done stays done. That it is not done holds only for the attempt that was seen.
     */
    if (!is_done && !options->version && !options->all)
        return memory_format(
            "--version is needed for not_done: the one that `semel claims show` or `list` "
            "gave before you looked at the outside system");
    bool has_result = options->result || options->result_file;
    bool omits = options->result_omitted || (is_done && options->all && !has_result);
    if (!!options->result + !!options->result_file + omits != (is_done ? 1 : 0))
        return memory_format("%s --result, --result-file and --result-omitted",
                             is_done ? "--outcome done needs one of"
                                     : "--outcome not_done takes none of");
    json_object_set_new(body, "outcome", json_string(options->outcome));
    if (omits)
        json_object_set_new(body, "resultOmitted", json_true());
    return has_result ? set_result(body, options) : NULL;
}

static char *prepare_many(struct claims_session *session)
{
    const struct claims_options *options = &session->options;
    session->body = json_pack("{ss}", "op", "resolve");
    if (options->version)
        return memory_format(
            "--version names one claim's; of many, each is checked as it is listed");
    if (options->state && strcmp(options->state, "lapsed") != 0 &&
        strcmp(options->state, "outcome_unknown") != 0)
        return memory_format("only claims that are lapsed or outcome_unknown can be resolved");
    if (!options->from)
        return options->reason ? set_outcome(session->body, options)
                               : memory_format("--all needs a --reason");
    if (options->all || options->outcome || options->result || options->result_file ||
        options->result_omitted)
        return memory_format(
            "with --from, the file says which claims, their outcomes and their results");
    return verdicts_read(options->from, &session->verdicts);
}

static char *prepare_resolve(struct claims_session *session)
{
    const struct claims_options *options = &session->options;
    char *error;
    if (options->all || options->from)
        error = prepare_many(session);
    else if (options->state)
        error = memory_format("--state needs --all or --from");
    else if (!(error = name_claim(session, "resolve")))
        error = set_outcome(session->body, options);
    error = error ? error : set_text(session->body, "version", "--version", options->version);
    return error ? error : set_text(session->body, "reason", "--reason", options->reason);
}

struct action {
    const char *name;
    unsigned group;
    char *(*prepare)(struct claims_session *session); /* Its failures are a wrong command line. */
    char *(*perform)(struct claims_session *session);
};

static int carry_out(const struct action *action, int count, char **arguments)
{
    CLEANUP(claims_session_free) struct claims_session session = {0};
    struct flag_rest rest;
    auto_free char *error =
        flags_read(&claims_flags, action->group, count, arguments, &session.options, &rest);
    if (rest.wants_help)
        return COMMAND_WANTS_HELP;
    if (!error && (rest.words[0] || rest.wants_version))
        error = memory_format("it takes only its own flags, such as --method");
    if (error || (action->prepare && (error = action->prepare(&session)))) {
        fprintf(stderr, "semel: %s (see semel claims %s --help)\n", error, action->name);
        return EXIT_USAGE;
    }
    if (!(error = remote_open(session.options.data_dir, &session.remote)))
        error = action->perform(&session);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !error)
        error = memory_format("cannot write to stdout");
    if (error)
        fprintf(stderr, "semel: %s\n", error);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

int claims_list(int count, char **arguments)
{
    return carry_out(&(struct action){"list", CLAIMS_LIST, NULL, list}, count, arguments);
}

int claims_show(int count, char **arguments)
{
    return carry_out(&(struct action){"show", CLAIMS_SHOW, prepare_show, show}, count, arguments);
}

int claims_resolve(int count, char **arguments)
{
    return carry_out(&(struct action){"resolve", CLAIMS_RESOLVE, prepare_resolve, resolve}, count,
                     arguments);
}
