#include "cli/mcp/command.h"

#include "base/encoding.h"
#include "base/form.h"
#include "base/instant.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/mcp/pipes.h"
#include "cli/table.h"
#include "proxy/plan.h"
#include "vault/crypto.h"

enum {
    MCP_FLAGS = 1,
    SERVER_NAME_BYTES = 6,
};

struct options {
    struct mcp_gateway gateway;
    struct asking asking;
};

#define AT(member) offsetof(struct options, member)

/* clang-format off */
static const struct flag flags[] = {
    {"actor", MCP_FLAGS, FLAG_TEXT, AT(asking.actor), .help =
     "Whose calls these are; by default a bound token's actor, or else semel"},
    {"mcp-pass", MCP_FLAGS, FLAG_TEXT, AT(gateway.catalog.passed), .help =
     "Tools that are safe to repeat though not annotated readOnlyHint, with commas"},
    {"mcp-ignore", MCP_FLAGS, FLAG_TEXT, AT(gateway.ignore), .help =
     "JSON pointers into a tool's arguments that do not count, such as /memo, with commas"},
    {"mcp-window-ms", MCP_FLAGS, FLAG_INTEGER, AT(gateway.window_ms), "600000", 0, 30 * DAY_MS,
     "For how long the same call under a new key needs confirmation"},
    {"max-call-ms", MCP_FLAGS, FLAG_INTEGER, AT(gateway.max_call_ms), "600000", 1, DAY_MS,
     "How long a guarded call may take, before its outcome is unknown"},
    {"data-dir", MCP_FLAGS, FLAG_TEXT, AT(asking.data_dir), .help =
     "The folder of the `semel dev` to call, if it is not the default or SEMEL_DATA_DIR"},
};
/* clang-format on */

static const struct flag_table table = {flags, COUNT(flags)};

void mcp_describe(FILE *out)
{
    flags_describe(out, &table, MCP_FLAGS);
}

static char *check(const struct options *options, char **command)
{
    struct bytes actor = bytes_from(options->asking.actor);
    if (actor.size > ACTOR_LIMIT || text_has_control(actor))
        return memory_format("--actor takes one line of UTF-8, of at most %d bytes", ACTOR_LIMIT);
    if (!plan_are_pointers(options->gateway.ignore))
        return memory_format("--mcp-ignore takes JSON pointers with commas, such as /memo");
    return command[0] ? NULL : memory_format("give the server's command after --");
}

/* A hash, since a command may hold a secret. */
static const char *name_server(char **command)
{
    static char name[2 * SERVER_NAME_BYTES + 1];
    auto_buffer words = {0};
    for (; *command; command++)
        buffer_framed(&words, bytes_from(*command));
    const struct digest hash = crypto_sha256(buffer_bytes(&words));
    hex_write(name, (struct bytes){(const char *)&hash, SERVER_NAME_BYTES});
    return name;
}

int command_mcp(int count, char **arguments)
{
    /* Static, since the threads that read may outlive this function. */
    static struct options options;
    struct flag_rest rest;
    char **command;
    auto_free char *error =
        flags_read_before_command(&table, MCP_FLAGS, count, arguments, &options, &rest, &command);
    if (!error && rest.wants_help)
        return COMMAND_WANTS_HELP;
    if (error || (error = check(&options, command))) {
        fprintf(stderr, "semel mcp: %s (see semel mcp --help)\n", error);
        return EXIT_USAGE;
    }
    options.gateway.server = name_server(command);
    int status = pipes_run(&options.gateway, &options.asking, command);
    asking_free(&options.asking);
    return status;
}
