#include "base/metrics.h"

#include <pthread.h>

enum {
    BUCKETS = 12
};

enum shape {
    COUNTER,
    GAUGE,
    HISTOGRAM,
};

static const double seconds[BUCKETS] = {.0005, .001, .0025, .005, .01, .025,
                                        .05,   .1,   .25,   1,    5,   30};
static const double sizes[BUCKETS] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1000, 100000};

static const struct family {
    const char *name;
    enum shape shape;
    const char *help;
    const char *labels[2];
    const double *bounds;
} families[METRIC_COUNT] = {
    [METRIC_REQUESTS] = {"semel_requests_total",
                         COUNTER,
                         "Requests answered.",
                         {"route", "status"}},
    [METRIC_DURATION] = {"semel_request_duration_seconds",
                         HISTOGRAM,
                         "Time from request line to answer.",
                         {"route"},
                         seconds},
    [METRIC_CLAIMS] = {"semel_claim_outcomes_total",
                       COUNTER,
                       "Calls on replay keys.",
                       {"op", "outcome"}},
    [METRIC_WRITES] = {"semel_writes_total", COUNTER, "Record writes.", {"kind", "status"}},
    [METRIC_GUARD_REFUSALS] = {"semel_guard_refusals_total",
                               COUNTER,
                               "Ids that the identity guard refused.",
                               {"shape", "surface"}},
    [METRIC_WARNINGS] = {"semel_warnings_total", COUNTER, "Warnings on writes.", {"code"}},
    [METRIC_BATCH_ENTRIES] =
        {"semel_batch_entries", HISTOGRAM, "Entries in a batch or an import.", {"surface"}, sizes},
    [METRIC_COMMIT_SIZE] = {"semel_commit_requests",
                            HISTOGRAM,
                            "Replay key writes that shared one commit.",
                            {NULL},
                            sizes},
    [METRIC_RECORD_COMMIT_SIZE] = {"semel_commit_record_requests",
                                   HISTOGRAM,
                                   "Record writes that shared one commit.",
                                   {NULL},
                                   sizes},
    [METRIC_QUEUE_DEPTH] = {"semel_queue_depth", GAUGE, "Jobs waiting for a worker.", {"lane"}},
    [METRIC_WAITERS] = {"semel_waiters", GAUGE, "Long polls and event streams that are open."},
    [METRIC_CLAIMS_UNFINISHED] = {"semel_claims_unfinished",
                                  GAUGE,
                                  "Entries without a result, in the whole database.",
                                  {"state"}},
    [METRIC_OLDEST_UNKNOWN] = {"semel_claims_oldest_unknown_seconds", GAUGE,
                               "Time since the oldest outcome_unknown lapsed, or 0."},
    [METRIC_OLDEST_RUNNING] =
        {"semel_claims_oldest_running_seconds", GAUGE,
         "Time since the oldest claim that is in_progress was granted, or 0."},
    [METRIC_SECOND_ATTEMPTS] = {"semel_second_attempts_total", COUNTER,
                                "Grants of a key after a lapse or a failure."},
    [METRIC_UNSTABLE_KEYS] =
        {"semel_unstable_keys_total",
         COUNTER,
         "Claims and puts that opted out of the guard, with a key that it refuses.",
         {"shape"}},
    [METRIC_PROXY_REQUESTS] = {"semel_proxy_requests_total",
                               COUNTER,
                               "Requests that the proxy answered.",
                               {"outcome"}},
    [METRIC_PROXY_DURATION] = {"semel_proxy_request_duration_seconds",
                               HISTOGRAM,
                               "Time from request line to the head of the proxy's answer.",
                               {"outcome"},
                               seconds},
    [METRIC_SWEPT] = {"semel_swept_total", COUNTER, "Expired entries deleted."},
    [METRIC_SWEEP_BACKLOG] = {"semel_sweep_backlog", GAUGE,
                              "Expired rows that await a sweep, counted up to 100000."},
    [METRIC_DATABASE_UP] = {"semel_database_up", GAUGE,
                            "Whether the database answered this scrape."},
    [METRIC_ROLLED_BACK] = {"semel_database_rolled_back", GAUGE,
                            "Whether calls are refused until `semel recover`."},
    [METRIC_UNATTENDED_RECOVERIES] = {"semel_unattended_recoveries_total", COUNTER,
                                      "Rollbacks that --on-rollback continue has accepted."},
    [METRIC_CLOCK_SKEW] = {"semel_clock_skew_seconds", GAUGE,
                           "How far the database's clock is ahead, or 0 within a minute."},
    [METRIC_START_TIME] = {"semel_start_time_seconds", GAUGE,
                           "When this replica started, in Unix time."},
    [METRIC_METHOD_ERRORS] = {"semel_method_errors_total",
                              COUNTER,
                              "Errors of JMAP, MCP and batched calls, which travel in a 200.",
                              {"route", "type"}},
    [METRIC_LOG_LINES_DROPPED] = {"semel_log_lines_dropped_total", COUNTER,
                                  "Log lines lost because stdout was not read."},
};

/* A series that appears with its first count shows no increase, so those that alerts name are there
 * from the first scrape. */
static const struct {
    enum metric metric;
    const char *labels[2];
} always_shown[] = {
    {METRIC_WARNINGS, {"rotating_identity"}},
    {METRIC_SWEPT},
    {METRIC_SECOND_ATTEMPTS},
    {METRIC_ROLLED_BACK},
    {METRIC_UNATTENDED_RECOVERIES},
    {METRIC_CLOCK_SKEW},
    {METRIC_METHOD_ERRORS, {"POST /jmap", "serverUnavailable"}},
    {METRIC_METHOD_ERRORS, {"POST /jmap", "unseal_failed"}},
    {METRIC_METHOD_ERRORS, {"POST /mcp", "unavailable"}},
    {METRIC_METHOD_ERRORS, {"POST /mcp", "unseal_failed"}},
    {METRIC_LOG_LINES_DROPPED},
};

struct series {
    struct series *next;
    const char *labels[2];
    double value;
    uint64_t buckets[BUCKETS + 1];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct series *registry[METRIC_COUNT];

static bool same_label(const char *left, const char *right)
{
    return left == right || (left && right && !strcmp(left, right));
}

static struct series *find_series(enum metric metric, const char *first, const char *second)
{
    struct series **link = &registry[metric];
    for (; *link; link = &(*link)->next)
        if (same_label((*link)->labels[0], first) && same_label((*link)->labels[1], second))
            return *link;
    *link = memory_new(sizeof **link);
    **link = (struct series){.labels = {first, second}};
    return *link;
}

void metrics_record(enum metric metric, const char *first, const char *second, double value)
{
    const struct family *family = &families[metric];
    pthread_mutex_lock(&lock);
    struct series *series = find_series(metric, first, second);
    series->value = family->shape == GAUGE ? value : series->value + value;
    if (family->shape == HISTOGRAM) {
        size_t bucket = 0;
        while (bucket < BUCKETS && value > family->bounds[bucket])
            bucket++;
        series->buckets[bucket]++;
    }
    pthread_mutex_unlock(&lock);
}

static void write_sample(struct buffer *out, const struct family *family,
                         const struct series *series, const char *suffix, const char *bound,
                         double value)
{
    auto_buffer labels = {0};
    for (size_t i = 0; i < COUNT(family->labels) && family->labels[i]; i++)
        buffer_format(&labels, ",%s=\"%s\"", family->labels[i], series->labels[i]);
    if (bound)
        buffer_format(&labels, ",le=\"%s\"", bound);
    buffer_format(out, "%s%s", family->name, suffix);
    if (labels.size)
        buffer_format(out, "{%s}", labels.data + 1);
    buffer_format(out, " %.15g\n", value);
}

static void write_histogram(struct buffer *out, const struct family *family,
                            const struct series *series)
{
    uint64_t total = 0;
    for (size_t i = 0; i <= BUCKETS; i++) {
        total += series->buckets[i];
        auto_free char *bound = i < BUCKETS ? memory_format("%g", family->bounds[i]) : NULL;
        write_sample(out, family, series, "_bucket", bound ? bound : "+Inf", (double)total);
    }
    write_sample(out, family, series, "_sum", NULL, series->value);
    write_sample(out, family, series, "_count", NULL, (double)total);
}

void metrics_write(struct buffer *out)
{
    static const char *const shape_names[] = {"counter", "gauge", "histogram"};
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT(always_shown); i++)
        find_series(always_shown[i].metric, always_shown[i].labels[0], always_shown[i].labels[1]);
    for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
        const struct family *family = &families[metric];
        buffer_format(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
                      shape_names[family->shape]);
        for (const struct series *series = registry[metric]; series; series = series->next) {
            if (family->shape == HISTOGRAM)
                write_histogram(out, family, series);
            else
                write_sample(out, family, series, "", NULL, series->value);
        }
    }
    pthread_mutex_unlock(&lock);
}

const char *metrics_status_label(int status)
{
    static const char labels[][4] = {"200", "201", "202", "204", "304", "400", "401",
                                     "403", "404", "405", "409", "410", "412", "413",
                                     "415", "422", "429", "500", "501", "503"};
    const char digits[4] = {(char)('0' + status / 100), (char)('0' + status / 10 % 10),
                            (char)('0' + status % 10)};
    for (size_t i = 0; i < COUNT(labels); i++)
        if (!memcmp(labels[i], digits, sizeof digits))
            return labels[i];
    return "other";
}
