#include "api/operations/calls.h"

#include "base/metrics.h"
#include "claims/summary.h"
#include "claims/sweep.h"
#include "records/write/queue.h"

enum {
    SWEEP_BUDGET_MS = 19000
};

static bool is_interrupted(void *call)
{
    return call_service(call)->draining;
}

void operations_gc(struct call *call, struct db *db)
{
    struct sweep sweep = {json_get_integer(call->args, "olderThanMs", 0), SWEEP_BUDGET_MS,
                          is_interrupted, call};
    audit_event(&call->exchange->audit, "gc");
    if (sweep_run(db, &sweep))
        outcome_succeed(
            &call->outcome, 200,
            json_pack("{sI sb}", "purged", (json_int_t)sweep.purged, "more", sweep.more));
}

void operations_health(struct exchange *exchange)
{
    struct outcome outcome = {0};
    outcome_succeed(&outcome, 200, json_pack("{ss ss}", "status", "ok", "version", SEMEL_VERSION));
    exchange_answer(exchange, &outcome);
}

void operations_ready(struct call *call, struct db *db)
{
    auto_rows answer = db_run(db, &sql_clock_us, NO_PARAMS);
    if (answer && !call_service(call)->draining)
        outcome_succeed(&call->outcome, 200, json_pack("{ss}", "status", "ready"));
    else
        outcome_explain(&call->outcome, &problem_unavailable,
                        answer ? "This replica is stopping." : "The database does not answer.");
}

void operations_metrics(struct call *call, struct db *db)
{
    struct service *service = call_service(call);
    int64_t backlog = sweep_backlog(db);
    metrics_record(METRIC_DATABASE_UP, NULL, NULL, db_failure(db) <= DB_CONTENDED);
    if (!db_failure(db))
        metrics_record(METRIC_SWEEP_BACKLOG, NULL, NULL, (double)backlog);
    summary_record_gauges(db);
    write_queue_record_depth(service->writes);
    for (size_t i = 0; i < LANE_COUNT; i++)
        lane_record_depth(service->lanes[i]);
    auto_buffer text = {0};
    metrics_write(&text);
    outcome_succeed(&call->outcome, 200, json_string(text.data));
}
