#include "api/operations/methods.h"

#include "api/operations/calls.h"

static const struct form gc_form = {{FIELDS(
    {"olderThanMs", &field_integer, .max = SAFE_INTEGER_MAX,
     .about = "Only keys that expired at least this long ago.", .fallback = "0", .example = "0"})}};

#define CLOCK_WARNING               \
    "warning", &field_any,          \
        .constant = "'clock_skew'", \
        .about = "The clocks of the database and this replica differ by over a minute."

static const struct form swept = {
    {FIELDS({"purged", &field_integer, .required = true, .example = "1200"},
            {"more", &field_boolean, .required = true}, {CLOCK_WARNING})}};

static const struct form alive = {
    {FIELDS({"status", &field_any, .required = true, .constant = "'ok'"},
            {"version", &field_text, .required = true, .example = "'" SEMEL_VERSION "'"})}};

static const struct form ready = {
    {FIELDS({"status", &field_any, .required = true, .constant = "'ready'"}, {CLOCK_WARNING})}};

/* clang-format off */
const struct method operations_methods[] = {
    {"service.gc", SCOPE_GC, &gc_form, .has_no_account = true, .lane = LANE_BULK,
     .work = operations_gc,
     .answers = ANSWERS({200, "Call again while `more` is true.", &swept}),
     .route = {"POST /gc", BODY_OPTIONAL_JSON, "sweep", TOPIC_OPERATIONS,
               "Delete expired replay keys, for 20 s at most"}},

    {"service.metrics", SCOPE_METRICS, &form_empty, .has_no_account = true, .lane = LANE_CONTROL,
     .work = operations_metrics,
     .answers = ANSWERS({200, "The text format.", NULL, "semel_sweep_backlog 0\n", "text/plain"}),
     .route = {"GET /metrics"}},

    {"service.ready", 0, &form_empty, .has_no_account = true, .lane = LANE_CONTROL,
     .work = operations_ready,
     .answers = ANSWERS({200, "Ready.", &ready}),
     .route = {"GET /readyz", BODY_NONE, "readiness", TOPIC_OPERATIONS,
               "Whether the database answers and the replica is not stopping", .open = true}},
    {0},
};

const struct route operations_routes[] = {
    {"GET /healthz", BODY_NONE, "health", TOPIC_OPERATIONS, "Whether the process is alive",
     .door = operations_health, .answers = ANSWERS({200, "Alive.", &alive}), .open = true,
     .beyond_cap = true},
    {0},
};
/* clang-format on */
