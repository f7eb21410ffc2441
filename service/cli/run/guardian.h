/* The guardian: a process between the wrapper and the command. It ends the command and all that the
 * command started when the wrapper dies or the lease runs out. It needs nothing from the wrapper
 * for that, so it also works when that one is killed or frozen. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* When the command gets SIGTERM and SIGKILL, by boot_ms. */
struct stop_times {
    int64_t term_at;
    int64_t kill_at;
};

/* From the wrapper, one to a packet. */
struct order {
    enum {
        ORDER_START,
        ORDER_STOP_AT,
        ORDER_SIGNAL_COMMAND,
        ORDER_SIGNAL_GROUP,
    } kind;
    int signal;
    struct stop_times stop;
    int64_t fence;
    int64_t attempt;
};

enum ending {
    ENDING_UNGUARDED, /* The guardian itself was killed. */
    ENDING_NOT_STARTED,
    ENDING_TOO_LATE, /* Not started either: it would have had to be stopped at once. */
    ENDING_STOPPED,
    ENDING_EXITED,
};

/* The guardian's one answer, sent as soon as the command itself has ended. */
struct report {
    enum ending ending;
    int detail; /* An errno if it was not started, and otherwise a wait status. */
};

/* The life of that process, which waits for ORDER_START. `command` is the end of main's arguments,
 * and `mask` its signal mask. It exits with 0 once no process is left below it. */
_Noreturn void guardian_live(int wrapper, char **command, const sigset_t *mask);
