#include "records/write/submission.h"

#include "base/metrics.h"
#include "records/write/provisional.h"
#include "records/write/visible.h"

struct submission *submission_new(struct call *call)
{
    struct submission *submission = memory_new(sizeof *submission);
    *submission = (struct submission){.transaction = {.call = call}, .call = call};
    kept_init(&submission->transaction.kept, call);
    return submission;
}

void submission_reserve(struct submission *submission, size_t count)
{
    submission->writes = memory_zeroed(count, sizeof *submission->writes);
}

struct write *submission_add(struct submission *submission, const struct kind *kind, json_t *entry)
{
    const struct call *call = submission->call;
    struct write *write = &submission->writes[submission->write_count++];
    *write = (struct write){kind,
                            entry,
                            {.may_revise = call_allows(call, SCOPE_WRITE),
                             .dry_run = call->dry_run,
                             .token_id = call->exchange->principal.token_id}};
    return write;
}

void submission_count_write(struct submission *submission, const struct write *write)
{
    struct write_tally *tally = &submission->tally;
    tally->writes[write->status]++;
    tally->may_succeed_later |= write->status == WRITE_FAILED;
    for (enum warning warning = 0; write->warnings && warning < WARNING_COUNT; warning++)
        tally->warnings[warning] += warnings_ids(write, warning) != NULL;
}

void submission_count(struct submission *submission)
{
    for (size_t i = 0; i < submission->write_count; i++)
        submission_count_write(submission, &submission->writes[i]);
}

void submission_drop_writes(struct submission *submission)
{
    for (size_t i = 0; i < submission->write_count; i++) {
        json_decref(submission->writes[i].refusal);
        json_decref(submission->writes[i].warnings);
        json_decref(submission->writes[i].result);
    }
    free(submission->writes);
    json_decref(submission->scratch);
    submission->writes = NULL;
    submission->write_count = 0;
    submission->scratch = NULL;
}

void submission_reset(struct submission *submission)
{
    submission_drop_writes(submission);
    submission->tally = (struct write_tally){0};
    memset(submission->call->refused_ids, 0, sizeof submission->call->refused_ids);
    outcome_free(&submission->call->outcome);
}

static void report_tally(const struct call *call, const struct write_tally *tally)
{
    const char *kind = call->method->kind ? call->method->kind->name : "any";
    for (enum write_status status = 0; status < WRITE_STATUS_COUNT; status++) {
        if (!tally->writes[status])
            continue;
        audit_event(&call->exchange->audit, write_status_name(status));
        metrics_record(METRIC_WRITES, kind, write_status_name(status),
                       (double)tally->writes[status]);
    }
    for (enum warning warning = 0; warning < WARNING_COUNT; warning++)
        if (tally->warnings[warning])
            metrics_record(METRIC_WARNINGS, warning_code(warning), NULL,
                           (double)tally->warnings[warning]);
    if (tally->batch_entries)
        metrics_record(METRIC_BATCH_ENTRIES, call->exchange->surface, NULL,
                       (double)tally->batch_entries);
}

void submission_finish(struct submission *submission)
{
    struct call *call = submission->call;
    if (!call_allows(call, SCOPE_READ))
        visible_restrict(call->method, &call->outcome);
    if (call->dry_run)
        provisional_mark_answer(call);
    report_tally(call, &submission->tally);
    kept_free(&submission->transaction.kept);
    free(submission);
    call_finish(call);
}
