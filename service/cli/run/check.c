#include "cli/run/check.h"

#include "cli/run/advice.h"
#include "cli/run/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SHORTEST_LIMIT_MS = 10000,
    POLL_MS = 5,
};

/* In a process group of its own, so that all of it can be ended. Returns 0 or an errno. */
static int start(const struct runner *runner, int64_t attempt, int64_t fence, pid_t *out)
{
    auto_free char *count = memory_format("SEMEL_ATTEMPT=%" PRId64, attempt);
    auto_free char *number = memory_format("SEMEL_FENCE=%" PRId64, fence);
    const char *words[] = {"env", count, number, "/bin/sh", "-c", runner->job->check, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    memory_require(
        !posix_spawn_file_actions_init(&files) &&
        !posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
        !posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO) &&
        !posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) &&
        !posix_spawnattr_init(&attributes) &&
        !posix_spawnattr_setsigmask(&attributes, &runner->supervisor.first_mask) &&
        !posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK));
    int error = posix_spawn(out, "/usr/bin/env", &files, &attributes, (char **)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

enum check_says check_ask(struct runner *runner, int64_t attempt, int64_t fence)
{
    pid_t check;
    int error = start(runner, attempt, fence, &check);
    if (error) {
        advice_say(0, "cannot start the check: %s", strerror(error));
        return CHECK_CANNOT_TELL;
    }
    int64_t limit_ms = MAX(runner->job->lease_ms, SHORTEST_LIMIT_MS);
    int64_t deadline = boot_ms() + limit_ms;
    siginfo_t ended = {0};
    while (!waitid(P_PID, (id_t)check, &ended, WEXITED | WNOHANG | WNOWAIT) && !ended.si_pid &&
           boot_ms() < deadline && supervisor_pause(&runner->supervisor, POLL_MS))
        continue;
    kill(-check, SIGKILL);
    waitpid(check, NULL, 0);
    if (ended.si_pid && ended.si_code == CLD_EXITED && ended.si_status <= 1)
        return ended.si_status ? CHECK_NOT_DONE : CHECK_DONE;
    if (ended.si_pid)
        advice_say(0, "the check cannot tell: it ended with %s %d",
                   ended.si_code == CLD_EXITED ? "status" : "signal", ended.si_status);
    else if (boot_ms() >= deadline)
        advice_say(0, "the check cannot tell: it took over %" PRId64 " ms", limit_ms);
    return CHECK_CANNOT_TELL;
}
