#include "cli/postgres.h"

#include "base/file.h"
#include "base/instant.h"
#include "store/db.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* The server reaches its folder through an inherited descriptor. That works where it may not cross
 * the folders above, such as root's home, and keeps the socket's path short. */
#define FOLDER_DESCRIPTOR 9
#define FOLDER "/proc/self/fd/9"
#define SOCKET_NAME ".s.PGSQL.5432"

enum {
    START_WAIT_MS = 120000,
    POLL_US = 20000,
};

/* The folder, with its slash, for the cluster's version or else the newest. Empty for PATH. */
static char *find_programs(const struct settings *settings, const char *folder)
{
    if (settings->postgres_bin)
        return memory_format("%s/", settings->postgres_bin);
    auto_free char *version_path = memory_format("%s/data/PG_VERSION", folder);
    auto_buffer version = {0};
    if (!file_read(version_path, &version))
        buffer_text(&version, "[1-9][0-9]");
    auto_free char *pattern = memory_format("/usr/{lib/postgresql/,pgsql-}%.*s/bin/initdb",
                                            (int)strcspn(version.data, "\n"), version.data);
    glob_t found = {0};
    const char *newest =
        glob(pattern, GLOB_BRACE, NULL, &found) ? "initdb" : found.gl_pathv[found.gl_pathc - 1];
    char *programs = memory_text(newest, strlen(newest) - strlen("initdb"));
    globfree(&found);
    return programs;
}

/* PostgreSQL refuses to run as root. */
static bool choose_user(struct postgres *postgres)
{
    postgres->user = geteuid();
    postgres->group = getegid();
    if (postgres->user)
        return true;
    struct stat folder;
    if (fstat(postgres->folder, &folder) != 0)
        return false;
    const struct passwd *user = folder.st_uid ? getpwuid(folder.st_uid) : getpwnam("postgres");
    if (!user && !(user = getpwnam("nobody")))
        return false;
    postgres->user = user->pw_uid;
    postgres->group = user->pw_gid;
    return !fchown(postgres->folder, postgres->user, postgres->group);
}

static bool prepare_child(const struct postgres *postgres)
{
    sigset_t none;
    sigemptyset(&none);
    int log = open(postgres->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    /* In its own session, so that Ctrl-C lets Semel drain first. It stops if Semel is killed. */
    return log >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 &&
           dup2(postgres->folder, FOLDER_DESCRIPTOR) >= 0 &&
           !fcntl(FOLDER_DESCRIPTOR, F_SETFD, 0) && setsid() >= 0 && !chdir("/") &&
           !sigprocmask(SIG_SETMASK, &none, NULL) &&
           (geteuid() ||
            (!setgroups(0, NULL) && !setgid(postgres->group) && !setuid(postgres->user))) &&
           !prctl(PR_SET_PDEATHSIG, SIGINT);
}

static pid_t spawn(const struct postgres *postgres, const char *program,
                   const char *const *arguments, size_t count)
{
    pid_t child = fork();
    if (child)
        return child;
    char **words = memory_zeroed(count + 2, sizeof *words);
    words[0] = memory_format("%s%s", postgres->programs, program);
    memcpy(words + 1, arguments, count * sizeof *words);
    if (prepare_child(postgres))
        execvp(words[0], words);
    fprintf(stderr, "cannot run %s: %s. Install the PostgreSQL server, or pass --postgres-bin.\n",
            words[0], strerror(errno));
    _exit(EXIT_FAILURE);
}

static char *explain(const struct postgres *postgres, const char *what)
{
    auto_buffer log = {0};
    file_read(postgres->log_path, &log);
    return memory_format("%s. %s ends:\n%s", what, postgres->log_path,
                         log.data ? log.data + (log.size > 600 ? log.size - 600 : 0) : "");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

/* Under another name until it is whole, so that a killed first start leaves nothing in the way. */
static char *create_cluster(const struct postgres *postgres, const char *folder)
{
    static const char *const arguments[] = {("--pgdata=" FOLDER "/draft"), "--username=semel",
                                            "--auth=trust", "--encoding=UTF8", "--locale=C"};
    if (!faccessat(postgres->folder, "data", F_OK, 0))
        return NULL;
    auto_free char *draft = memory_format("%s/draft", folder);
    nftw(draft, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    int status = 0;
    if (waitpid(spawn(postgres, "initdb", arguments, COUNT(arguments)), &status, 0) < 0 || status ||
        renameat(postgres->folder, "draft", postgres->folder, "data") != 0 ||
        fsync(postgres->folder) != 0)
        return explain(postgres, "cannot create the PostgreSQL cluster");
    return NULL;
}

/* Every process of the server inherits this lock. Once it is ours, an earlier server is gone,
 * however it ended, and its lock files are stale. */
static bool take_folder(const struct postgres *postgres)
{
    for (int64_t deadline = monotonic_ms() + START_WAIT_MS;
         flock(postgres->folder, LOCK_EX | LOCK_NB); sleep_us(POLL_US))
        if (monotonic_ms() > deadline)
            return false;
    unlinkat(postgres->folder, "data/postmaster.pid", 0);
    unlinkat(postgres->folder, SOCKET_NAME ".lock", 0);
    return true;
}

static char *url_of(const struct postgres *postgres, const char *folder)
{
    /* A socket's path is short, and libpq reads a comma as a second host. */
    bool usable =
        strlen(folder) + sizeof "/" SOCKET_NAME <= sizeof(((struct sockaddr_un *)NULL)->sun_path) &&
        !strchr(folder, ',');
    auto_free char *alias = memory_format("/proc/%d/fd/%d", getpid(), postgres->folder);
    struct buffer url = {0};
    buffer_text(&url, "postgresql:///postgres?user=semel&port=5432&host=");
    for (const char *at = usable ? folder : alias; *at; at++) {
        if (isalnum((unsigned char)*at) || strchr("/._-", *at))
            buffer_char(&url, *at);
        else
            buffer_format(&url, "%%%02X", (unsigned char)*at);
    }
    return url.data;
}

static char *await_server(struct postgres *postgres, struct settings settings)
{
    settings.database_url = postgres->url;
    struct db *db = db_new(&settings);
    bool answers = false;
    for (int64_t deadline = monotonic_ms() + START_WAIT_MS;
         !answers && postgres->process > 0 && monotonic_ms() < deadline;) {
        sleep_us(POLL_US);
        auto_rows clock = db_run(db, &sql_clock_us, NO_PARAMS);
        db_recover(db);
        answers = clock != NULL;
        if (waitpid(postgres->process, NULL, WNOHANG))
            postgres->process = 0;
    }
    db_free(db);
    return answers ? NULL : explain(postgres, "PostgreSQL did not start");
}

char *postgres_start(struct postgres *postgres, const struct settings *settings,
                     const char *data_dir)
{
    static const char *const arguments[] = {("-D" FOLDER "/data"), ("-k" FOLDER), "-p5432",
                                            "--listen_addresses="};
    auto_free char *folder = memory_format("%s/postgres", data_dir);
    mkdir(folder, 0700);
    *postgres = (struct postgres){.folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (postgres->folder < 0 || !choose_user(postgres))
        return memory_format("cannot use %s: %s", folder, strerror(errno));
    if (!take_folder(postgres))
        return memory_format("an earlier PostgreSQL is still running in %s", folder);
    postgres->programs = find_programs(settings, folder);
    postgres->log_path = memory_format("%s/postgres.log", data_dir);
    postgres->url = url_of(postgres, folder);
    char *error = create_cluster(postgres, folder);
    if (error)
        return error;
    postgres->process = spawn(postgres, "postgres", arguments, COUNT(arguments));
    return await_server(postgres, *settings);
}

void postgres_stop(struct postgres *postgres)
{
    if (postgres->process > 0 && !kill(postgres->process, SIGINT))
        waitpid(postgres->process, NULL, 0);
    if (postgres->folder >= 0)
        close(postgres->folder);
    free(postgres->programs);
    free(postgres->log_path);
    free(postgres->url);
}
