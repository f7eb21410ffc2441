#include "cli/admin/init.h"

#include "access/token.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/table.h"
#include "store/durability.h"
#include "store/migrate.h"
#include "store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_FOLDER "/etc/semel"

enum {
    OWN = 1,
    SETTING = 2,
    /* Sticky, so that the service's user may replace its keyring but not root's settings. */
    FOLDER_MODE = 01770,
};

struct options {
    const char *database_url;
    bool trust_storage;
    const char *tenant;
    const char *folder;
    const char *user;
};

#define AT(member) offsetof(struct options, member)

/* clang-format off */
static const struct flag flags[] = {
    {"database-url", SETTING, FLAG_TEXT, AT(database_url), .help =
     "PostgreSQL connection URL, of a database that exists"},
    {"trust-storage", SETTING, FLAG_SWITCH, AT(trust_storage), "false", .help =
     "Serve although PostgreSQL has fsync=off, since its storage survives a power cut"},
    {"tenant", OWN, FLAG_TEXT, AT(tenant), "main", .help = "The tenant of the first token"},
    {"config-dir", OWN, FLAG_TEXT, AT(folder), DEFAULT_FOLDER, .help =
     "Where the keyring, the settings and the token go"},
    {"user", OWN, FLAG_TEXT, AT(user), .help =
     "Who runs the service; by default semel for root, and else you"},
};
/* clang-format on */

static const struct flag_table table = {flags, COUNT(flags), SETTING};

void init_describe(FILE *out)
{
    flags_describe(out, &table, ~0U);
}

struct setup {
    struct options options;
    const struct passwd *user;
    int lock;
    char *local_url;
    char *folder, *keyring, *environment, *token;
};

static void setup_free(struct setup *setup)
{
    if (setup->lock >= 0)
        close(setup->lock);
    free(setup->local_url);
    free(setup->folder);
    free(setup->keyring);
    free(setup->environment);
    free(setup->token);
}

/* Between single quotes, which systemd and a shell read alike. */
static bool can_be_quoted(const char *text)
{
    return text_is_utf8(bytes_from(text)) && !text_has_control(bytes_from(text)) &&
           !strchr(text, '\'');
}

static char *check_options(struct setup *setup)
{
    const struct options *options = &setup->options;
    if (options->database_url && !can_be_quoted(options->database_url))
        return memory_format(
            "the database URL has a quote or a control character: write ' as %%27");
    auto_issues issues = {0};
    if (!field_accepts(&(struct field){"--tenant", &field_key, .max = ACTOR_LIMIT},
                       bytes_from(options->tenant), &issues))
        return memory_format("--tenant: %s",
                             json_get_text(json_array_get(issues.list, 0), "message"));
    const char *name = options->user || geteuid() ? options->user : "semel";
    setup->user = name ? getpwnam(name) : getpwuid(geteuid());
    if (!setup->user)
        return memory_format("there is no user %s: add one with `useradd --system`, or give --user",
                             name ? name : "with your id");
    return geteuid() && geteuid() != setup->user->pw_uid
               ? memory_format("only root may set up for another user")
               : NULL;
}

static char *open_folder(struct setup *setup)
{
    const char *named = setup->options.folder;
    if (!file_make_folder(named) || !(setup->folder = realpath(named, NULL)) ||
        access(named, W_OK) != 0 ||
        (setup->lock = open(named, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return memory_format("cannot use %s: %s%s", named, strerror(errno),
                             errno == EACCES ? "; run it as root, or give --config-dir" : "");
    if (!can_be_quoted(setup->folder))
        return memory_format("the path of --config-dir has a quote or a control character");
    if (flock(setup->lock, LOCK_EX | LOCK_NB) != 0)
        return memory_format("another `semel init` is running in %s", named);
    setup->keyring = memory_format("%s/keyring", setup->folder);
    setup->environment = memory_format("%s/environment", setup->folder);
    setup->token = memory_format("%s/token", setup->folder);
    return NULL;
}

/* The service will not have this shell's PGHOST or PGPASSWORD, so they must not help now. */
static void forget_libpq_variables(void)
{
    for (char **each = environ; *each;) {
        auto_free char *name = memory_text(*each, strcspn(*each, "="));
        if (strncmp(name, "PG", 2) != 0 || !getenv(name) || unsetenv(name) != 0)
            each++;
    }
}

/* A new keyring would open nothing that is stored, and would hide that the real one is missing. */
static char *ensure_keyring(struct storage *storage, struct settings *settings)
{
    char *error = schema_find(storage->db, settings);
    if (error || (error = durability_check(storage->db)))
        return error;
    bool is_installed = migrate_has_run(storage->db);
    if ((error = storage_failure(storage)) ||
        !faccessat(AT_FDCWD, settings->keyring, F_OK, AT_EACCESS))
        return error;
    if (is_installed)
        return memory_format("the database already holds an installation: copy its keyring to %s, "
                             "and run this again. If it has never had one, make it with `semel "
                             "keys init`",
                             settings->keyring);
    struct keyring keyring = {0};
    keyring_add(&keyring);
    return keyring_create(settings->keyring, &keyring);
}

static char *install(const struct setup *setup, struct buffer *secret)
{
    struct settings settings = {0};
    char *error = flags_read(&options_table, GROUP_DATABASE_TIMEOUT, 1,
                             (char *[]){(char *)"init", NULL}, &settings, &(struct flag_rest){0});
    if (error)
        return error;
    settings.database_url = setup->options.database_url;
    settings.trust_storage = setup->options.trust_storage;
    settings.keyring = setup->keyring;
    auto_storage storage = {db_new(&settings)};
    if ((error = ensure_keyring(&storage, &settings)) ||
        (error = storage_unlock(&storage, &settings)))
        return error;
    struct principal first = {.scopes = SCOPE_ALL, .name = "First token, of semel init"};
    snprintf(first.tenant, sizeof first.tenant, "%s", setup->options.tenant);
    token_create(storage.db, storage.vault, &first, secret);
    return storage_failure(&storage);
}

/* What works for the service's user now will work at its start. */
static char *install_as_user(const struct setup *setup, struct buffer *secret)
{
    uid_t user = setup->user->pw_uid;
    gid_t group = setup->user->pw_gid;
    if (user == geteuid())
        return install(setup, secret);
    /* A keyring that root has copied here becomes the user's. A link's target is left alone. */
    if (fchown(setup->lock, (uid_t)-1, group) != 0 || fchmod(setup->lock, FOLDER_MODE) != 0 ||
        (lchown(setup->keyring, user, group) != 0 && errno != ENOENT) ||
        setenv("HOME", setup->user->pw_dir, 1) != 0 || setegid(group) != 0 || seteuid(user) != 0)
        return memory_format("cannot give %s to its user: %s", setup->folder, strerror(errno));
    char *error = install(setup, secret);
    memory_require(!seteuid(getuid()) && !setegid(getgid()));
    return error;
}

/* The settings come last, since they say that all is done. */
static char *write_files(const struct setup *setup, struct buffer *secret)
{
    buffer_char(secret, '\n');
    unlink(setup->token);
    if (!file_create(setup->token, buffer_bytes(secret)))
        return memory_format("cannot write %s: %s", setup->token, strerror(errno));
    auto_free char *text = memory_format(
        "# `semel serve --help` lists every setting. After a change: systemctl restart semel\n"
        "SEMEL_DATABASE_URL='%s'\nSEMEL_KEYRING='%s'\nSEMEL_LISTEN='127.0.0.1:8787'\n%s",
        setup->options.database_url, setup->keyring,
        setup->options.trust_storage ? "SEMEL_TRUST_STORAGE='true'\n" : "");
    return file_create(setup->environment, bytes_from(text))
               ? NULL
               : memory_format("cannot write %s: %s", setup->environment, strerror(errno));
}

static void show_next_steps(const struct setup *setup)
{
    printf("Semel is set up.\n\n"
           "  %s\n      Back it up now, apart from the database. Without it nothing can be read.\n"
           "  %s\n      The settings.\n"
           "  %s\n      A token of the tenant %s, with every scope.\n\nStart it, and call it:\n\n",
           setup->keyring, setup->environment, setup->token, setup->options.tenant);
    if (strcmp(setup->folder, DEFAULT_FOLDER) != 0)
        printf("  (set -a && . '%s' && semel serve)\n", setup->environment);
    else
        puts("  sudo systemctl start semel");
    printf("  export SEMEL_URL=http://127.0.0.1:8787 SEMEL_TOKEN=\"$(%scat '%s')\"\n",
           geteuid() ? "" : "sudo ", setup->token);
}

static char *leave_as_it_is(const struct setup *setup)
{
    auto_buffer text = {0};
    if (!file_read(setup->environment, &text))
        return memory_format("cannot read %s: %s", setup->environment, strerror(errno));
    const char *url = setup->options.database_url;
    const char *found = url && text.data ? strstr(text.data, url) : NULL;
    if (url && !(found && strchr("'\"\r\n", found[strlen(url)])))
        return memory_format("%s names another database: edit it, or remove it and run this again",
                             setup->environment);
    printf("Semel is set up already, in %s. Nothing was changed.\n", setup->environment);
    return NULL;
}

static char *set_up(struct setup *setup)
{
    char *error = check_options(setup);
    if (error || (error = open_folder(setup)))
        return error;
    if (!access(setup->environment, F_OK))
        return leave_as_it_is(setup);
    forget_libpq_variables();
    if (!setup->options.database_url) {
        if ((error = init_local_database(setup->user->pw_name, &setup->local_url)))
            return error;
        setup->options.database_url = setup->local_url;
    }
    auto_buffer secret = {0};
    if ((error = install_as_user(setup, &secret)) || (error = write_files(setup, &secret)))
        return error;
    show_next_steps(setup);
    return NULL;
}

int command_init(int count, char **arguments)
{
    CLEANUP(setup_free) struct setup setup = {.lock = -1};
    struct flag_rest rest;
    auto_free char *mistake = flags_read(&table, ~0U, count, arguments, &setup.options, &rest);
    if (!mistake && rest.wants_help)
        return COMMAND_WANTS_HELP;
    if (mistake || rest.words[0] || rest.wants_version) {
        fprintf(stderr, "semel: %s (see semel init --help)\n",
                mistake ? mistake : "init takes only its flags");
        return EXIT_USAGE;
    }
    auto_free char *error = set_up(&setup);
    if (error)
        fprintf(stderr, "semel: %s\n", error);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
