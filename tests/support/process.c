#include "support/harness.h"

#include "base/encoding.h"
#include "base/file.h"

#include <libpq-fe.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct site site;
struct replica *replica;
const char *tenant;
const char *token;
const char *actor = "alice";

static struct replica replicas[16];
static size_t replica_count;
static PGconn *connection;

/* Keeps a block reachable, so that it is no leak. */
static const char *keep(char *block)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct buffer blocks;
    pthread_mutex_lock(&lock);
    buffer_add(&blocks, BYTES_OF(block));
    pthread_mutex_unlock(&lock);
    return block;
}

#define FORMATTED(name, last)                                 \
    char *name = NULL;                                        \
    va_list arguments;                                        \
    va_start(arguments, last);                                \
    memory_require(vasprintf(&(name), last, arguments) >= 0); \
    va_end(arguments);                                        \
    keep(name)

const char *text_of(const char *format, ...)
{
    FORMATTED(text, format);
    return text;
}

const char *repeated(const char *piece, size_t times)
{
    struct buffer text = {0};
    while (times--)
        buffer_text(&text, piece);
    return keep(text.data);
}

const char *replaced(const char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);
    return at ? text_of("%.*s%s%s", (int)(at - text), text, new,
                        replaced(at + strlen(old), old, new))
              : text;
}

const char *read_text(const char *path)
{
    struct buffer text = {0};
    return file_read(path, &text) ? keep(text.data) : "";
}

const char *fixture(const char *name)
{
    const char *text = read_text(text_of("%s/tests/fixtures/%s", getenv("SEMEL_TEST_ROOT"), name));
    cr_assert(*text, "no fixture %s", name);
    return text;
}

static const char *unique(const char *prefix)
{
    return text_of("%s%s", prefix, strrchr(uuid_format((struct uuid[]){uuid_new()}).text, '-') + 1);
}

static const char *scratch(const char *prefix)
{
    return text_of("%s/%s", getenv("SEMEL_TEST_DIR"), unique(prefix));
}

static pid_t spawn(const char *line, const char *output)
{
    const char *script =
        text_of("export SEMEL_DATABASE_URL='%s' SEMEL_KEYRING='%s'; semel() { \"$SEMEL_BINARY\" "
                "\"$@\"; }; exec >%s 2>&1; %s",
                site.database_url, site.keyring, output, line);
    pid_t child = fork();
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execl("/bin/sh", "sh", "-c", script, NULL);
    _exit(EXIT_FAILURE);
}

const char *shell(int *status, const char *format, ...)
{
    FORMATTED(line, format);
    const char *output = scratch("output-");
    int result = 0;
    waitpid(spawn(line, output), &result, 0);
    const char *text = read_text(output);
    cr_assert(WIFEXITED(result) && (status || !result), "%s: %s", line, text);
    if (status)
        *status = WEXITSTATUS(result);
    return text;
}

static const char *run_sql(PGconn *on, const char *statement)
{
    PGresult *result = PQexec(on, statement);
    cr_assert(PQresultStatus(result) == PGRES_COMMAND_OK ||
                  PQresultStatus(result) == PGRES_TUPLES_OK,
              "%s: %s", statement, PQerrorMessage(on));
    const char *value =
        text_of("%s", PQntuples(result) && PQnfields(result) ? PQgetvalue(result, 0, 0) : "");
    PQclear(result);
    return value;
}

const char *sql(const char *format, ...)
{
    FORMATTED(statement, format);
    if (!connection)
        connection = PQconnectdb(site.database_url);
    return run_sql(connection, statement);
}

void pause_ms(int64_t duration)
{
    sleep_us(duration * 1000);
}

static const char *await_log(const struct replica *of, const char *part)
{
    for (int tries = 0; tries < 2000 && !strstr(read_text(of->log_path), part); tries++)
        pause_ms(10);
    EXPECT_HAS(read_text(of->log_path), part);
    return read_text(of->log_path);
}

const char *log_with(const char *part)
{
    return await_log(replica, part);
}

struct replica *start_replica(const char *flags)
{
    static const char address[] = "://127.0.0.1:";
    cr_assert_lt(replica_count, COUNT(replicas));
    struct replica *started = &replicas[replica_count++];
    started->log_path = scratch("log-");
    started->process = spawn(text_of("exec \"$SEMEL_BINARY\" serve --listen 127.0.0.1:0 %s", flags),
                             started->log_path);
    started->port =
        (int)strtol(strstr(await_log(started, address), address) + strlen(address), NULL, 10);
    return started;
}

/* Criterion fails no test for its teardown, so a bad exit is left where scripts/test looks. */
void stop_replica(struct replica *stopping)
{
    int status = 0;
    if (stopping->process && !kill(stopping->process, SIGTERM))
        waitpid(stopping->process, &status, 0);
    stopping->process = 0;
    if (status)
        file_replace(scratch("report."), bytes_from(read_text(stopping->log_path)));
}

void restart_replica(const char *flags)
{
    stop_replica(replica);
    replica = start_replica(flags);
}

const char *make_token(const char *flags)
{
    const char *line = shell(NULL, "semel token create --tenant %s %s", tenant, flags);
    return text_of("%.*s", (int)strcspn(line, "\n"), line);
}

static void enter_site(void)
{
    tenant = unique("tenant-");
    token = make_token("--scope " ALL_SCOPES);
    replica = start_replica("");
}

void harness_setup(void)
{
    const char *url = getenv("SEMEL_TEST_DATABASE_URL");
    const char *keyring = getenv("SEMEL_TEST_KEYRING");
    cr_assert_not_null(getenv("SEMEL_BINARY"), "run the tests with scripts/test");
    site = (struct site){url ? url : getenv("SEMEL_TEST_ADMIN_URL"),
                         keyring ? keyring : text_of("%s/dev/keyring", getenv("SEMEL_TEST_DIR"))};
    enter_site();
}

void harness_teardown(void)
{
    for (size_t i = 0; i < replica_count; i++)
        stop_replica(&replicas[i]);
    PQfinish(connection);
    connection = NULL;
}

void use_private_site(void)
{
    harness_teardown();
    const char *name = unique("site_");
    PGconn *admin = PQconnectdb(getenv("SEMEL_TEST_ADMIN_URL"));
    run_sql(admin, text_of("CREATE DATABASE %s", name));
    PQfinish(admin);
    site = (struct site){text_of("%s&dbname=%s", getenv("SEMEL_TEST_ADMIN_URL"), name),
                         scratch("keyring-")};
    shell(NULL, "semel keys init");
    enter_site();
}

uint64_t next_random(uint64_t *state)
{
    *state ^= *state >> 12;
    *state ^= *state << 25;
    *state ^= *state >> 27;
    return *state * UINT64_C(0x2545F4914F6CDD1D);
}
