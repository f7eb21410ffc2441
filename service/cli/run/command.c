#include "cli/run/command.h"

#include "base/text.h"
#include "call/guard.h"
#include "cli/flags.h"
#include "cli/run/advice.h"
#include "cli/run/run.h"
#include "cli/table.h"

#define LONGEST_MS (400 * DAY_MS)

enum {
    RUN_FLAGS = 1
};

struct options {
    struct job job;
    const char *every, *on_lapse, *unknown_exits;
};

#define AT(member) offsetof(struct options, member)

/* clang-format off */
static const struct flag flags[] = {
    {"key", RUN_FLAGS, FLAG_TEXT, AT(job.key), .help = "The job's name, the same on every host"},
    {"every", RUN_FLAGS, FLAG_TEXT, AT(every), .help =
     "Once in each period, such as 15m, 1h or 1d"},
    {"time-zone", RUN_FLAGS, FLAG_TEXT, AT(job.zone), .help =
     "Whose days those are, such as Europe/Berlin; by default UTC's"},
    {"method", RUN_FLAGS, FLAG_TEXT, AT(job.method), "run", .help = "The claim's method"},
    {"actor", RUN_FLAGS, FLAG_TEXT, AT(job.actor), .help =
     "The claim's actor; by default a bound token's own, or else semel"},
    {"lease-ms", RUN_FLAGS, FLAG_INTEGER, AT(job.lease_ms), "60000", 100, LONGEST_MS,
     "How long a holder may be silent before its claim lapses"},
    {"ttl-ms", RUN_FLAGS, FLAG_INTEGER, AT(job.ttl_ms), NULL, 1, LONGEST_MS,
     "How long the result is kept; with --every, two periods at least"},
    {"on-lapse", RUN_FLAGS, FLAG_TEXT, AT(on_lapse), "hold", .help =
     "After a holder has died: hold waits for --check or a person, and retry runs it again"},
    {"check", RUN_FLAGS, FLAG_TEXT, AT(job.check), .help =
     "A shell command that asks whether an earlier run took effect: exit 0 if so, 1 if not"},
    {"unknown-exit", RUN_FLAGS, FLAG_TEXT, AT(unknown_exits), .help =
     "Exit statuses that leave the outcome unknown, such as 28,56 for curl"},
    {"max-run-ms", RUN_FLAGS, FLAG_INTEGER, AT(job.max_run_ms), NULL, 1, LONGEST_MS,
     "Stop a command that runs for longer; its outcome is then unknown"},
    {"guard-key", RUN_FLAGS, FLAG_SWITCH, AT(job.guards_key), "true", .help =
     "Refuse a key that looks like a mistake, such as order-undefined"},
    {"retry-failed", RUN_FLAGS, FLAG_SWITCH, AT(job.retries_failure), .help =
     "Free the key after a non-zero exit"},
    {"patience-ms", RUN_FLAGS, FLAG_INTEGER, AT(job.patience_ms), "10000", 100, LONGEST_MS,
     "How long to keep trying while Semel does not answer"},
    {"data-dir", RUN_FLAGS, FLAG_TEXT, AT(job.data_dir), .help =
     "The folder of the `semel dev` to call, if it is not the default or SEMEL_DATA_DIR"},
};
/* clang-format on */

static const struct flag_table table = {flags, COUNT(flags)};

void run_describe(FILE *out)
{
    flags_describe(out, &table, RUN_FLAGS);
}

static char *check_name(const char *flag, const char *name, size_t limit)
{
    struct bytes text = bytes_from(name);
    if (!name || (text.size <= limit && text_is_utf8(text) && !text_has_control(text)))
        return NULL;
    return memory_format("%s must be at most %zu bytes of UTF-8, without control characters", flag,
                         limit);
}

static char *check_names(const struct job *job)
{
    if (!job->key)
        return memory_format("name the job with --key");
    size_t key_limit = IDENTIFIER_LIMIT - (job_repeats(job) ? PERIOD_NAME_SIZE : 0);
    char *error = check_name("--key", job->key, key_limit);
    error = error ? error : check_name("--method", job->method, IDENTIFIER_LIMIT);
    error = error ? error : check_name("--actor", job->actor, ACTOR_LIMIT);
    /* Not left to `guardKey`, which would see the key only with its period added. */
    enum shape shape =
        error || !job->guards_key ? SHAPE_STABLE : guard_classify_key(bytes_from(job->key));
    if (shape != SHAPE_STABLE)
        return memory_format("--key looks like a mistake (%s): give the job a name of its own",
                             shape_name(shape));
    return error;
}

static char *read_schedule(const char *every, struct job *job)
{
    if (job->zone && !every)
        return memory_format("--time-zone needs --every");
    if (every && !cadence_read(every, &job->cadence))
        return memory_format("--every must be a whole number and s, m, h or d, from 1s to %dd",
                             CADENCE_LIMIT_DAYS);
    job->zone = job->zone ? job->zone : "UTC";
    if (!zone_is_known(job->zone))
        return memory_format("--time-zone must be UTC, or a name such as Europe/Berlin that this "
                             "host's tzdata has");
    return NULL;
}

static char *read_unknown_exits(const char *list, struct job *job)
{
    for (char *end; list; list = *end ? end + 1 : NULL) {
        long status = strtol(list, &end, 10);
        if (status < 1 || status > UINT8_MAX || (*end && *end != ','))
            return memory_format("--unknown-exit must list statuses from 1 to 255, such as 28,56");
        job->is_unknown_exit[status] = true;
    }
    return NULL;
}

static char *finish_job(struct options *options, char **command)
{
    struct job *job = &options->job;
    job->command = command;
    job->holds = !strcmp(options->on_lapse, "hold");
    if (!job->holds && strcmp(options->on_lapse, "retry") != 0)
        return memory_format("--on-lapse must be retry or hold");
    char *error = read_schedule(options->every, job);
    error = error ? error : read_unknown_exits(options->unknown_exits, job);
    error = error ? error : check_names(job);
    return error || command[0] ? error : memory_format("give the command after --");
}

int command_run(int count, char **arguments)
{
    struct options options = {0};
    struct flag_rest rest;
    char **command;
    auto_free char *error =
        flags_read_before_command(&table, RUN_FLAGS, count, arguments, &options, &rest, &command);
    if (!error && rest.wants_help)
        return COMMAND_WANTS_HELP;
    if (error || (error = finish_job(&options, command)))
        return advice_say(EXIT_NOT_STARTED, "%s (see semel run --help)", error);
    return run_job(&options.job);
}
