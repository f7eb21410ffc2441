#include "cli/admin/init.h"

#include "base/buffer.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* Through psql, since the distribution's wrapper knows which cluster and port are the default. The
 * role has no password: PostgreSQL knows the system's user of that name by its socket. */
static char script[] =
    "cd / && PATH=$PATH:/usr/sbin:/sbin exec timeout 60 runuser -u postgres -- \\\n"
    "    psql -XqAtw -v ON_ERROR_STOP=1 -v role=\"$0\" postgres <<'END'\n"
    "SELECT format('CREATE ROLE %I LOGIN', :'role')\n"
    "WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :'role') \\gexec\n"
    "SELECT format('CREATE DATABASE semel OWNER %I TEMPLATE template0 ENCODING UTF8 LOCALE %L',\n"
    "              :'role', 'C'), 'REVOKE ALL ON DATABASE semel FROM PUBLIC'\n"
    "WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = 'semel') \\gexec\n"
    "SHOW port;\n"
    "END\n";

/* The port that the script printed, or 0. */
static long run_script(const char *role)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return 0;
    posix_spawn_file_actions_t actions;
    memory_require(!posix_spawn_file_actions_init(&actions) &&
                   !posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO));
    char *arguments[] = {(char *)"sh", (char *)"-c", script, (char *)role, NULL};
    pid_t child;
    int status = 0;
    bool succeeded = !posix_spawn(&child, "/bin/sh", &actions, NULL, arguments, environ) &&
                     waitpid(child, &status, 0) == child && !status;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char port[16] = "";
    succeeded = succeeded && read(ends[0], port, sizeof port - 1) > 0;
    close(ends[0]);
    return succeeded ? strtol(port, NULL, 10) : 0;
}

char *init_local_database(const char *role, char **url)
{
    if (geteuid())
        return memory_format(
            "run it as root to use this host's PostgreSQL, or give --database-url");
    long port = run_script(role);
    if (!port)
        return memory_format("cannot make a database in this host's PostgreSQL: install and start "
                             "it, or give --database-url");
    *url = memory_format("postgresql:///semel?port=%ld", port);
    return NULL;
}
