/* The wrapper's side of the command: its guardian, its output, and the signals that are passed on.
 */
#pragma once

#include "cli/run/guardian.h"
#include "cli/run/relay.h"

struct supervisor {
    pid_t guardian; /* 0 once it has been reaped. */
    int socket;
    int signals;
    sigset_t first_mask;
    struct relay output[2]; /* stdout and stderr. */
    int ending_signal;      /* The last that asked the wrapper to end, or 0. */
    bool was_interrupted;   /* By ^C on the terminal. */
    bool has_survivors;     /* A process of the command could not be killed. */
};

/* Call it before there is any thread or connection: it forks, and the command inherits neither.
 * From here on signals wait until they are asked for. False sets errno. */
bool supervisor_open(struct supervisor *supervisor, char **command);

/* Sleeps, unless a signal asks the wrapper to end. False if one has, now or earlier. */
bool supervisor_pause(struct supervisor *supervisor, int64_t duration_ms);

void supervisor_start(const struct supervisor *supervisor, int64_t fence, int64_t attempt,
                      struct stop_times stop);

/* Any thread may call it. */
void supervisor_stop_at(const struct supervisor *supervisor, struct stop_times stop);

/* Returns when the command and all that it started are gone, and the tails are whole. */
struct report supervisor_wait(struct supervisor *supervisor);

/* Lets signals act as they did at first, for a write that may block when nothing is held. */
void supervisor_restore_signals(const struct supervisor *supervisor);

/* Waits for the output to be read. */
void supervisor_close(struct supervisor *supervisor);

/* Whether that signal is a way to end a process from outside, and not a failure of its own. */
bool signal_is_from_outside(int signal);
