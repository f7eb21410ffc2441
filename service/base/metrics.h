/* The process's Prometheus metrics. Label values must be static strings, which bounds them. */
#pragma once

#include "base/buffer.h"

enum metric {
    METRIC_REQUESTS,       /* route, status */
    METRIC_DURATION,       /* route */
    METRIC_CLAIMS,         /* op, outcome */
    METRIC_WRITES,         /* kind, status */
    METRIC_GUARD_REFUSALS, /* shape, surface */
    METRIC_WARNINGS,       /* code */
    METRIC_BATCH_ENTRIES,  /* surface */
    METRIC_COMMIT_SIZE,
    METRIC_RECORD_COMMIT_SIZE,
    METRIC_QUEUE_DEPTH, /* lane */
    METRIC_SWEPT,
    METRIC_SWEEP_BACKLOG,
    METRIC_DATABASE_UP,
    METRIC_ROLLED_BACK,
    METRIC_UNATTENDED_RECOVERIES,
    METRIC_CLOCK_SKEW,
    METRIC_START_TIME,
    METRIC_METHOD_ERRORS, /* route, type */
    METRIC_LOG_LINES_DROPPED,
    METRIC_CLAIMS_UNFINISHED, /* state */
    METRIC_OLDEST_UNKNOWN,
    METRIC_OLDEST_RUNNING,
    METRIC_SECOND_ATTEMPTS,
    METRIC_UNSTABLE_KEYS,  /* shape */
    METRIC_PROXY_REQUESTS, /* outcome */
    METRIC_PROXY_DURATION, /* outcome */
    METRIC_WAITERS,
    METRIC_COUNT,
};

/* Adds to a counter, sets a gauge, or observes a value for a histogram. Unused labels are NULL. */
void metrics_record(enum metric metric, const char *first, const char *second, double value);

/* The text exposition format. */
void metrics_write(struct buffer *out);

/* An HTTP status as a static label. */
const char *metrics_status_label(int status);
