#include "api/operations/calls.h"

#include "base/metrics.h"
#include "claims/summary.h"
#include "claims/sweep.h"
#include "records/write/queue.h"
#include "store/clock.h"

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
        outcome_succeed(&call->outcome, 200,
                        json_pack("{sI sb ss*}", "purged", (json_int_t)sweep.purged, "more",
                                  sweep.more, "warning", sweep.is_paused ? "clock_skew" : NULL));
}

void operations_health(struct exchange *exchange)
{
    struct outcome outcome = {0};
    outcome_succeed(&outcome, 200, json_pack("{ss ss}", "status", "ok", "version", SEMEL_VERSION));
    exchange_answer(exchange, &outcome);
}

void operations_ready(struct call *call, struct db *db)
{
    const struct db_time time = clock_read(db);
    if (time.us && !call_service(call)->draining)
        outcome_succeed(&call->outcome, 200,
                        json_pack("{ss ss*}", "status", "ready", "warning",
                                  time.skew_ms ? "clock_skew" : NULL));
    else
        outcome_explain(&call->outcome, &problem_unavailable,
                        time.us ? "This replica is stopping." : "The database does not answer.");
}

void operations_metrics(struct call *call, struct db *db)
{
    struct service *service = call_service(call);
    db_accept_rollback(db);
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
