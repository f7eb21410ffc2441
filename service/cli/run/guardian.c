#include "cli/run/guardian.h"

#include "base/memory.h"
#include "cli/run/clock.h"
#include "cli/run/descendants.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define GUARDIAN_NAME "run-guardian"

enum {
    /* What the command leaves behind may be a filter that is still writing its last lines. */
    LEFTOVER_TERM_MS = 1000,
    LEFTOVER_KILL_MS = 2000,
};

struct guardian {
    int wrapper;
    int child_signals;
    pid_t group;   /* The wrapper's, which the command shares so that it can use the terminal. */
    pid_t command; /* 0 once it has been reaped. */
    struct stop_times stop;
    bool is_stopping;
};

static void report(const struct guardian *guardian, enum ending ending, int detail)
{
    send(guardian->wrapper, &(struct report){ending, detail}, sizeof(struct report), MSG_NOSIGNAL);
}

static bool receive(const struct guardian *guardian, struct order *order)
{
    return recv(guardian->wrapper, order, sizeof *order, 0) == sizeof *order;
}

static void export_number(const char *name, int64_t value)
{
    auto_free char *text = memory_format("%" PRId64, value);
    memory_require(setenv(name, text, 1) == 0);
}

/* If the command's parent were in its session but not in its group, its end could orphan that
 * group, as under cron. The kernel would then hang up on all of it, should any member be stopped. A
 * group's leader cannot start a session, so this passes through the wrapper's. */
static void leave_session(const struct guardian *guardian)
{
    setpgid(guardian->command, guardian->group);
    if (!setpgid(0, guardian->group) && setsid() < 0)
        setpgid(0, 0);
}

/* Returns 0 or an errno. The socket closes on exec, so anything read from it is a failure. */
static int start_command(struct guardian *guardian, char **command, const sigset_t *mask)
{
    int failure[2];
    pid_t parent = getpid();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, failure) != 0 ||
        (guardian->command = fork()) < 0)
        return errno;
    if (!guardian->command) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        bool may_start = getppid() == parent && read(failure[1], &(char){0}, 1) == 0;
        sigprocmask(SIG_SETMASK, mask, NULL);
        if (may_start && getppid() == parent)
            execvp(command[0], command);
        _exit(write(failure[1], &errno, sizeof errno) < 0);
    }
    close(failure[1]);
    leave_session(guardian);
    shutdown(failure[0], SHUT_WR);
    int error;
    bool has_failed = read(failure[0], &error, sizeof error) == sizeof error;
    close(failure[0]);
    if (has_failed)
        waitpid(guardian->command, NULL, 0);
    return has_failed ? error : 0;
}

static void obey(struct guardian *guardian, const struct order *order)
{
    if (!guardian->command)
        return;
    if (order->kind == ORDER_SIGNAL_COMMAND)
        kill(guardian->command, order->signal);
    if (order->kind == ORDER_SIGNAL_GROUP)
        descendants_signal(guardian->command, getpgid(guardian->command), order->signal);
    /* A renewal that comes after SIGTERM cannot take it back. */
    if (order->kind == ORDER_STOP_AT && !guardian->is_stopping)
        guardian->stop = order->stop;
}

/* False once no process is left. */
static bool reap(struct guardian *guardian)
{
    struct signalfd_siginfo ignored;
    while (read(guardian->child_signals, &ignored, sizeof ignored) > 0)
        continue;
    int status;
    pid_t reaped;
    while ((reaped = waitpid(-1, &status, WNOHANG)) > 0) {
        if (reaped != guardian->command)
            continue;
        guardian->command = 0;
        report(guardian, guardian->is_stopping ? ENDING_STOPPED : ENDING_EXITED, status);
        guardian->stop.term_at = MIN(guardian->stop.term_at, boot_ms() + LEFTOVER_TERM_MS);
        guardian->stop.kill_at = MIN(guardian->stop.kill_at, boot_ms() + LEFTOVER_KILL_MS);
    }
    return reaped == 0;
}

/* Returns when whatever is left must be killed. */
static void watch(struct guardian *guardian)
{
    while (reap(guardian) && boot_ms() < guardian->stop.kill_at) {
        if (!guardian->is_stopping && boot_ms() >= guardian->stop.term_at) {
            guardian->is_stopping = true;
            descendants_signal(guardian->command, 0, SIGTERM);
        }
        struct pollfd events[] = {{guardian->wrapper, POLLIN}, {guardian->child_signals, POLLIN}};
        poll(events, COUNT(events),
             step_towards(guardian->is_stopping ? guardian->stop.kill_at : guardian->stop.term_at));
        if (!events[0].revents)
            continue;
        struct order order;
        if (!receive(guardian, &order))
            return;
        obey(guardian, &order);
    }
}

/* Overwrites this process's arguments, which end with the command's, and returns a copy of those.
 */
static char **take_own_name(char **command)
{
    size_t count = 0;
    while (command[count])
        count++;
    char **copy = memory_zeroed(count + 1, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = memory_format("%s", command[i]);
    char *first = program_invocation_name;
    strncpy(first, GUARDIAN_NAME, (size_t)(strchr(command[count - 1], '\0') - first));
    prctl(PR_SET_NAME, GUARDIAN_NAME);
    return copy;
}

static bool stand_apart(struct guardian *guardian)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    guardian->child_signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return guardian->child_signals >= 0 && setpgid(0, 0) == 0 &&
           prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

void guardian_live(int wrapper, char **command, const sigset_t *mask)
{
    struct guardian guardian = {.wrapper = wrapper, .group = getpgrp()};
    /* What is aimed at the wrapper, by its process group or its name, must miss the guardian. */
    int error = stand_apart(&guardian) ? 0 : errno;
    command = take_own_name(command);
    struct order start;
    do {
        if (!receive(&guardian, &start))
            _exit(0);
    } while (start.kind != ORDER_START);
    guardian.stop = start.stop;
    export_number("SEMEL_FENCE", start.fence);
    export_number("SEMEL_ATTEMPT", start.attempt);
    if (boot_ms() >= start.stop.term_at) {
        report(&guardian, ENDING_TOO_LATE, 0);
        _exit(0);
    }
    if (error || (error = start_command(&guardian, command, mask))) {
        report(&guardian, ENDING_NOT_STARTED, error);
        _exit(0);
    }
    watch(&guardian);
    bool is_clear = descendants_kill(guardian.command);
    if (guardian.command)
        report(&guardian, ENDING_STOPPED, 0);
    _exit(!is_clear);
}
