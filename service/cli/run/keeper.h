/* The thread that renews the leases while the command runs, and moves the guardian's deadline. */
#pragma once

#include "cli/run/runner.h"

#include <stdatomic.h>

struct keeper {
    struct runner *runner;
    pthread_t thread;
    int wake;
    atomic_bool is_ending;
    atomic_bool has_lost; /* The entry is no longer the runner's. */
    char *failure;        /* Why the last renewal failed, or NULL. */
};

/* When the command must be stopped, if the leases are not renewed again. */
struct stop_times keeper_stop_times(const struct runner *runner);

/* Until it is stopped, the keeper alone makes the runner's calls. */
void keeper_start(struct keeper *keeper, struct runner *runner);

/* Returns `failure`, which the caller frees. */
char *keeper_stop(struct keeper *keeper);
