#include "claims/summary.h"

#include "base/metrics.h"
#include "claims/entry_row.h"
#include "claims/forms.h"
#include "claims/search.h"

#include <sys/param.h>

enum {
    GAUGE_LOCK_WAIT_MS = 50
};

/* Each example's method, under its key. NULL if a label will not open. */
static json_t *methods_of(const struct call *call, struct db *db, const struct rows *groups,
                          size_t count)
{
    auto_columns keys = {0};
    for (size_t row = 0; row < count; row++)
        columns_add(&keys, PARAMS(param_bytes(rows_bytes(groups, row, SUMMARY_ROW_EXAMPLE))));
    auto_rows rows =
        count ? db_run(db, &sql_envelope_labels, columns_params(&keys, NO_PARAMS)) : NULL;
    json_auto_t *methods = json_object();
    for (size_t row = 0; row < rows_count(rows); row++) {
        auto_buffer text = {0};
        struct label label;
        if (!entry_row_open_label(call_service(call)->vault, rows, row, &text, &label))
            return NULL;
        struct bytes key = rows_bytes(rows, row, ENTRY_ROW_KEY);
        json_object_setn_new_nocheck(methods, key.data, key.size, json_from_bytes(label.method));
    }
    return json_incref(methods);
}

/* Groups come oldest first, so the first that is added sets the age. */
static void add_to(json_t *tally, const struct rows *groups, size_t row, int64_t now)
{
    int64_t oldest_at = rows_integer(groups, row, SUMMARY_ROW_OLDEST_FENCE) / 1000;
    int64_t before = json_get_integer(tally, "count", 0);
    json_object_set_new(tally, "count",
                        json_integer(before + rows_integer(groups, row, SUMMARY_ROW_ENTRIES)));
    if (!before)
        json_object_set_new(tally, "oldestAgeMs", json_integer(MAX(now - oldest_at, 0)));
}

static json_t *summary_of(const struct rows *groups, size_t shown, const json_t *methods,
                          int64_t now)
{
    static const enum claim_state counted[] = {STATE_IN_PROGRESS, STATE_LAPSED,
                                               STATE_OUTCOME_UNKNOWN, STATE_REOPENED};
    json_t *states = json_object();
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT(counted); i++)
        json_object_set_new(states, claim_state_names[counted[i]],
                            json_pack("{si sn}", "count", 0, "oldestAgeMs"));
    for (size_t row = 0; row < rows_count(groups); row++) {
        const char *state = claim_state_names[rows_integer(groups, row, SUMMARY_ROW_STATE)];
        struct bytes key = rows_bytes(groups, row, SUMMARY_ROW_EXAMPLE);
        json_t *method = json_object_getn(methods, key.data, key.size);
        add_to(json_object_get(states, state), groups, row, now);
        if (row >= shown || !method)
            continue;
        json_t *group = json_pack("{ss sO}", "state", state, "method", method);
        add_to(group, groups, row, now);
        json_array_append_new(list, group);
    }
    return json_pack("{so so sb}", "states", states, "groups", list, "hasMore",
                     rows_count(groups) > shown);
}

void summary_claims(struct call *call, struct db *db)
{
    auto_search search = {0};
    if (!search_read(call, &search))
        return;
    db_begin_snapshot(db);
    const struct db_time time = clock_read(db);
    auto_rows groups =
        db_run(db, &sql_envelope_summary,
               PARAMS(search_account(&search), search_methods(&search),
                      param_integer(clock_passed(&time)), param_uuid(&search.tenant)));
    size_t shown = MIN(rows_count(groups), BATCH_LIMIT);
    json_auto_t *methods = methods_of(call, db, groups, shown);
    if (!methods)
        outcome_fail(&call->outcome, &problem_unseal_failed);
    else if (!db_failure(db))
        outcome_succeed(&call->outcome, 200, summary_of(groups, shown, methods, clock_now(&time)));
}

void summary_record_gauges(struct db *db)
{
    const struct db_time time = clock_read(db);
    if (time.skew_ms)
        return;
    int64_t now = clock_now(&time);
    /* Token lookups share these workers, and must not wait for a locked table. */
    db_send(db, &sql_guard_transaction, PARAMS(param_integer(GAUGE_LOCK_WAIT_MS)), NULL);
    auto_rows counts = db_run(db, &sql_envelope_count_unfinished, PARAMS(param_integer(now)));
    if (!counts)
        return;
    static const int columns[] = {[STATE_IN_PROGRESS] = UNFINISHED_ROW_IN_PROGRESS,
                                  [STATE_LAPSED] = UNFINISHED_ROW_LAPSED,
                                  [STATE_OUTCOME_UNKNOWN] = UNFINISHED_ROW_UNKNOWN};
    for (size_t state = 0; state < COUNT(columns); state++)
        metrics_record(METRIC_CLAIMS_UNFINISHED, claim_state_names[state], NULL,
                       (double)rows_integer(counts, 0, columns[state]));
    metrics_record(METRIC_OLDEST_UNKNOWN, NULL, NULL,
                   (double)rows_integer(counts, 0, UNFINISHED_ROW_OLDEST_MS) / 1000);
    metrics_record(METRIC_OLDEST_RUNNING, NULL, NULL,
                   (double)rows_integer(counts, 0, UNFINISHED_ROW_LONGEST_MS) / 1000);
}
