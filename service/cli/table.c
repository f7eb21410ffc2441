#include "cli/table.h"

#include "cli/admin/init.h"
#include "cli/client/claims.h"
#include "cli/client/export.h"
#include "cli/client/import.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/mcp/command.h"
#include "cli/options.h"
#include "cli/run/command.h"

#define DATABASE "--database-url postgresql:///semel"
#define KEYRING "--keyring /etc/semel/keyring"
#define GROUP_DATABASE (GROUP_DATABASE_URL | GROUP_DATABASE_TIMEOUT)
#define GROUP_STORAGE (GROUP_DATABASE | GROUP_KEYRING | GROUP_SEALING)

/* clang-format off */
const struct command commands[] = {
    {"dev", .help = "Serve with a private PostgreSQL, a keyring and a token",
     .example = "semel dev --data-dir ./semel-data --listen 127.0.0.1:8787",
     .groups = GROUP_DEV | GROUP_SERVING | GROUP_SEALING | GROUP_DATABASE_TIMEOUT,
     .run = command_dev},
    {"init", .help = "Set up a server: its keyring, its settings and a first token",
     .example = "sudo semel init --database-url postgresql://semel@db.example.com/semel",
     .notes = INIT_NOTES, .main = command_init, .describe = init_describe},
    {"serve", .help = "Migrate, then serve",
     .example = "semel serve " DATABASE " " KEYRING,
     .groups = GROUP_STORAGE | GROUP_SERVING, .run = command_serve},

    {"run", NULL, "--key K [FLAGS] -- COMMAND...", .help = "Run a command once, across hosts",
     .example = "semel run --key backup --every 1d --time-zone Europe/Berlin -- ./backup.sh",
     .notes = RUN_NOTES, .main = command_run, .describe = run_describe},
    {"mcp", NULL, "[FLAGS] -- COMMAND...", .help = "Make an MCP server's tool calls happen once",
     .example = "semel mcp -- node payments-server.js",
     .notes = "It speaks MCP on its own stdin and stdout, and finds Semel as `semel run` does.",
     .main = command_mcp, .describe = mcp_describe},

    {"claims", "list", .help = "List unfinished claims, longest waiting first",
     .example = "semel claims list --state outcome_unknown",
     .notes = CLAIMS_NOTES, .main = claims_list, .describe = claims_describe_list},
    {"claims", "show", "--method M --actor A --key K",
     .help = "Show one claim, with its checkpoint or result",
     .example = "semel claims show --method charge --actor alice --key order-17",
     .notes = CLAIMS_NOTES, .main = claims_show, .describe = claims_describe_show},
    {"claims", "resolve", "--method M --actor A --key K --version V --outcome done|not_done",
     .help = "Say whether the work of a stuck claim was done; of many, with --all or --from",
     .example = "semel claims resolve --method charge --actor alice --key order-17 \\\n"
                "    --version 5f0c1d9a7be24c31 --outcome done --result '{\"paid\":true}'",
     .notes = "If the claim has moved on since that version, nothing changes, and the exit status "
              "is 1.\n" CLAIMS_NOTES,
     .main = claims_resolve, .describe = claims_describe_resolve},

    {"import", NULL, "[FLAGS] FILE", .help = "Import doses or measurements from an app's file",
     .example = "semel import history.csv --actor alice --time-zone Europe/Berlin --dry-run",
     .notes = IMPORT_NOTES, .main = command_import, .describe = import_describe},
    {"export", NULL, "[FLAGS]", .help = "Export doses and measurements as CSV or FHIR",
     .example = "semel export --actor alice --time-zone Europe/Berlin --output doses.csv",
     .notes = EXPORT_NOTES, .main = command_export, .describe = export_describe},

    {"token", "create", "--tenant T --scope S,...", .help = "Make a token, and print it",
     .example = "semel token create --tenant shop --scope idempotency --name checkout",
     .groups = GROUP_STORAGE | GROUP_TENANT | GROUP_TOKEN, .run = command_token_create},
    {"token", "list", .help = "List the tokens, without their secrets",
     .example = "semel token list --tenant shop",
     .groups = GROUP_STORAGE | GROUP_TENANT, .run = command_token_list},
    {"token", "revoke", "ID", .help = "Revoke a token",
     .example = "semel token revoke 3f9a1c0e5b7d2846",
     .groups = GROUP_DATABASE, .run = command_token_revoke, .takes_argument = true},

    {"keys", "init", .help = "Make a keyring, and print its key's id",
     .example = "semel keys init " KEYRING,
     .groups = GROUP_KEYRING, .run = command_keys_init},
    {"keys", "add", .help = "Add a key, and print its id",
     .example = "semel keys add " KEYRING,
     .groups = GROUP_KEYRING, .run = command_keys_add},
    {"keys", "activate", "ID", .help = "Seal with this key from now on",
     .example = "semel keys activate 7be24c31 " KEYRING,
     .groups = GROUP_DATABASE | GROUP_KEYRING, .run = command_keys_activate,
     .takes_argument = true},
    {"keys", "retire", "ID", .help = "Remove a key that seals nothing",
     .example = "semel keys retire 5f0c1d9a " DATABASE " " KEYRING,
     .groups = GROUP_DATABASE | GROUP_KEYRING, .run = command_keys_retire, .takes_argument = true},
    {"keys", "list", .help = "List the keys",
     .example = "semel keys list " KEYRING,
     .groups = GROUP_KEYRING, .run = command_keys_list},
    {"reseal", .help = "Move every sealed cell to the active key",
     .example = "semel reseal " DATABASE " " KEYRING,
     .groups = GROUP_DATABASE | GROUP_KEYRING | GROUP_RESEAL, .run = command_reseal},

    {"migrate", .help = "Bring the schema up to date",
     .example = "semel migrate " DATABASE,
     .groups = GROUP_DATABASE, .run = command_migrate},
    {"recover", .help = "Go on after a restore, or a failover that lost writes",
     .example = "semel recover " DATABASE,
     .groups = GROUP_DATABASE, .run = command_recover},
    {"gc", .help = "Delete expired replay keys",
     .example = "semel gc " DATABASE " --older-than-ms 3600000",
     .groups = GROUP_DATABASE | GROUP_GC, .run = command_gc},
    {"openapi", .help = "Print the API description",
     .example = "semel openapi >openapi.json", .run = command_openapi},
    {"completion", NULL, "bash|zsh", .help = "Print a shell's completions",
     .example = "source <(semel completion bash)",
     .run = command_completion, .takes_argument = true},
    {0},
};
/* clang-format on */
