/* What `semel run` was asked to do, and how it fails. */
#pragma once

#include "cli/run/period.h"

enum {
    EXIT_STARTED = 124,
    EXIT_NOT_STARTED = 125,
};

/* Texts borrow from the arguments. */
struct job {
    const char *key;
    const char *method;
    const char *actor; /* NULL unless it was named. */
    int64_t lease_ms;
    int64_t ttl_ms; /* 0 leaves it to the service. */
    int64_t patience_ms;
    int64_t max_run_ms; /* 0 for no limit. */
    bool holds;
    bool guards_key;
    bool retries_failure;
    bool is_unknown_exit[UINT8_MAX + 1];
    const char *check;      /* For the shell, or NULL. */
    struct cadence cadence; /* All zeros without --every. */
    const char *zone;
    const char *data_dir;
    char **command; /* Ends with NULL. */
};

static inline bool job_repeats(const struct job *job)
{
    return job->cadence.days || job->cadence.elapsed_ms;
}
