#include "cli/run/supervisor.h"

#include "cli/run/clock.h"
#include "cli/run/descendants.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LAST_OUTPUT_MS = 1000 /* How long a wrapper that was asked to end waits for its reader. */
};

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

static bool signal_is_ending(int signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

bool signal_is_from_outside(int signal)
{
    return signal_is_ending(signal) || signal == SIGKILL || signal == SIGUSR1 || signal == SIGUSR2;
}

/* Otherwise a pipe or a socket would get the number of one that is closed. */
static bool fill_standard_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) != stream)
            return false;
    return true;
}

static bool catch_signals(struct supervisor *supervisor)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT(passed_on); i++) {
        /* One that is ignored, as under nohup, stays so for the wrapper and the command. */
        struct sigaction action;
        if (sigaction(passed_on[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, passed_on[i]);
    }
    supervisor->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, &supervisor->first_mask);
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, no exit status can be had. */
    return supervisor->signals >= 0;
}

bool supervisor_open(struct supervisor *supervisor, char **command)
{
    *supervisor = (struct supervisor){0};
    int sockets[2];
    int pipes[2][2];
    if (!fill_standard_streams() || !catch_signals(supervisor) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0 ||
        pipe2(pipes[0], O_CLOEXEC) != 0 || pipe2(pipes[1], O_CLOEXEC) != 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || (supervisor->guardian = fork()) < 0)
        return false;
    if (!supervisor->guardian) {
        close(sockets[0]);
        for (int i = 0; i < 2; i++) {
            close(pipes[i][0]);
            dup2(pipes[i][1], STDOUT_FILENO + i);
        }
        guardian_live(sockets[1], command, &supervisor->first_mask);
    }
    close(sockets[1]);
    supervisor->socket = sockets[0];
    for (int i = 0; i < 2; i++) {
        close(pipes[i][1]);
        relay_start(&supervisor->output[i], pipes[i][0], STDOUT_FILENO + i);
    }
    return true;
}

static void give(const struct supervisor *supervisor, const struct order *order)
{
    send(supervisor->socket, order, sizeof *order, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static bool next_signal(struct supervisor *supervisor, struct signalfd_siginfo *out)
{
    if (read(supervisor->signals, out, sizeof *out) != sizeof *out)
        return false;
    if (signal_is_ending((int)out->ssi_signo))
        supervisor->ending_signal = (int)out->ssi_signo;
    supervisor->was_interrupted |= out->ssi_signo == SIGINT && out->ssi_code == SI_KERNEL;
    return true;
}

bool supervisor_pause(struct supervisor *supervisor, int64_t duration_ms)
{
    for (int64_t deadline = boot_ms() + duration_ms;;) {
        struct signalfd_siginfo caught;
        while (next_signal(supervisor, &caught))
            continue;
        if (supervisor->ending_signal || boot_ms() >= deadline)
            return !supervisor->ending_signal;
        poll(&(struct pollfd){supervisor->signals, POLLIN}, 1, step_towards(deadline));
    }
}

void supervisor_start(const struct supervisor *supervisor, int64_t fence, int64_t attempt,
                      struct stop_times stop)
{
    give(supervisor,
         &(struct order){ORDER_START, .stop = stop, .fence = fence, .attempt = attempt});
}

void supervisor_stop_at(const struct supervisor *supervisor, struct stop_times stop)
{
    give(supervisor, &(struct order){ORDER_STOP_AT, .stop = stop});
}

static void pass_signals_on(struct supervisor *supervisor)
{
    for (struct signalfd_siginfo caught; next_signal(supervisor, &caught);) {
        int number = (int)caught.ssi_signo;
        /* The terminal has sent ^C to the command too, and a second one often means "at once". */
        if (caught.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT))
            continue;
        /* A shell runs its trap only once the program that it waits for has ended. */
        give(supervisor,
             &(struct order){signal_is_ending(number) ? ORDER_SIGNAL_GROUP : ORDER_SIGNAL_COMMAND,
                             .signal = number});
    }
}

static void reap_guardian(struct supervisor *supervisor)
{
    int status = 0;
    waitpid(supervisor->guardian, &status, 0);
    supervisor->guardian = 0;
    /* A guardian that was killed has left its processes to the next subreaper, which is this. */
    supervisor->has_survivors = WIFSIGNALED(status) ? !descendants_kill(0) : status != 0;
}

struct report supervisor_wait(struct supervisor *supervisor)
{
    struct pollfd events[] = {{supervisor->socket, POLLIN}, {supervisor->signals, POLLIN}};
    while (!events[0].revents) {
        poll(events, COUNT(events), -1);
        pass_signals_on(supervisor);
    }
    /* A guardian that has left orders unread resets the socket, which is told ahead of its report.
     */
    struct report report = {ENDING_UNGUARDED};
    if (recv(supervisor->socket, &report, sizeof report, 0) < 0)
        recv(supervisor->socket, &report, sizeof report, MSG_DONTWAIT);
    reap_guardian(supervisor);
    for (size_t i = 0; i < COUNT(supervisor->output); i++)
        relay_seal(&supervisor->output[i]);
    return report;
}

void supervisor_restore_signals(const struct supervisor *supervisor)
{
    sigset_t mask = supervisor->first_mask;
    sigaddset(&mask, SIGPIPE);
    sigaddset(&mask, SIGXFSZ);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void supervisor_close(struct supervisor *supervisor)
{
    close(supervisor->socket);
    if (supervisor->guardian)
        waitpid(supervisor->guardian, NULL, 0);
    int64_t deadline = supervisor_pause(supervisor, 0) ? NEVER : boot_ms() + LAST_OUTPUT_MS;
    supervisor_restore_signals(supervisor);
    for (size_t i = 0; i < COUNT(supervisor->output); i++)
        relay_finish(&supervisor->output[i], deadline);
    close(supervisor->signals);
}
