#include "records/write/single.h"

#include "base/text.h"
#include "records/write/edit.h"

static void answer_conflict(const struct write *write, struct outcome *outcome)
{
    if (write->problem)
        outcome_explain(outcome, &problem_identity_conflict, "%s",
                        write->kind->parent->reference->misnamed);
    else
        outcome_fail(outcome, &problem_identity_conflict);
    if (write->record)
        outcome->details = json_pack("{so}", "record", record_present(write->record));
}

void single_answer(struct write *write, struct outcome *outcome)
{
    if (!write->warnings)
        write->warnings = json_array();
    if (write->problem == &problem_forbidden) {
        outcome_explain(outcome, write->problem, "Revising a record needs the scope write.");
    } else if (write->problem == &problem_validation_failed) {
        outcome_refuse_field(outcome, write->kind->time_field, "required",
                             "A revision that makes a dose taken needs the time when it was taken. "
                             "To leave it skipped or missed, send its outcome again.");
    } else if (write->problem == &problem_erased) {
        outcome_explain(outcome, write->problem,
                        "This record was erased with its account. Do not send it again.");
    } else if (write->problem && write->problem != &problem_identity_conflict) {
        outcome_fail(outcome, write->problem);
    } else if (write->status == WRITE_CONFLICT) {
        answer_conflict(write, outcome);
    } else if (write->status == WRITE_DELETED) {
        single_require_live(write->record, outcome);
    } else {
        outcome_succeed(outcome, write->status == WRITE_INSERTED ? 201 : 200,
                        json_pack("{ss so so}", "status", write_status_name(write->status),
                                  "record", record_present(write->shown), "warnings",
                                  json_incref(write->warnings)));
        outcome->version = write->shown->version;
    }
}

static void prepare_create(struct submission *submission)
{
    const struct call *call = submission->call;
    submission_reserve(submission, 1);
    write_prepare(submission->ledger, submission_add(submission, call->method->kind, call->args));
}

static void decide_create(struct submission *submission)
{
    write_apply(submission->ledger, submission->writes);
    single_answer(submission->writes, &submission->call->outcome);
}

const struct write_stages create_stages = {prepare_create, decide_create};

bool single_require_live(const struct record *record, struct outcome *outcome)
{
    if (record && !record_is_deleted(record))
        return true;
    if (record && record_is_hidden(record))
        outcome_explain(outcome, &problem_deleted, "This record was merged into another.");
    else
        outcome_fail(outcome, record ? &problem_deleted : &problem_not_found);
    if (record)
        outcome->details = json_pack("{so}", "record", record_present(record));
    return false;
}

void single_show(const struct record *record, struct outcome *outcome)
{
    outcome_succeed(outcome, 200, record_present(record));
    outcome->version = record->version;
}

bool single_require_version(const struct call *call, const struct record *record,
                            struct outcome *outcome)
{
    if (precondition_holds(&call->precondition, record->version))
        return true;
    outcome_fail(outcome, &problem_precondition_failed);
    return false;
}

void single_prepare_edit(struct submission *submission, const char *id, const json_t *patch)
{
    const char *parent_field = kind_parent_field(submission->call->method->kind);
    ledger_want_id(submission->ledger, bytes_from(id));
    if (parent_field)
        ledger_want_id(submission->ledger, text_trim(json_get_bytes(patch, parent_field)));
}

void single_patch(struct submission *submission, struct record *record, json_t *patch,
                  struct outcome *outcome)
{
    const struct call *call = submission->call;
    if (!single_require_live(record, outcome) || !single_require_version(call, record, outcome))
        return;
    auto_issues issues = {0};
    const struct problem *problem = edit_patch(submission->ledger, record, patch, &issues);
    if (issues_count(&issues)) {
        outcome_invalid(outcome, &issues);
    } else if (problem) {
        outcome_fail(outcome, problem);
    } else {
        audit_event(&call->exchange->audit, call->dry_run ? NULL : "patched");
        single_show(record, outcome);
    }
}

void single_delete(struct submission *submission, struct record *record, bool is_current,
                   struct outcome *outcome)
{
    const struct call *call = submission->call;
    if (!record) {
        outcome_fail(outcome, &problem_not_found);
        return;
    }
    if (record_content(record) && !single_require_version(call, record, outcome))
        return;
    is_current |= precondition_names(&call->precondition, record->version);
    struct write write = {record->kind, .record = record};
    edit_delete(submission->ledger, &write, is_current ? record->version : 0);
    submission_count_write(submission, &write);
    single_show(record, outcome);
    json_object_set_new(outcome->data, "deleted", json_true());
    if (write.warnings)
        json_object_set_new(outcome->data, "warnings", write.warnings);
}

static void prepare_edit(struct submission *submission)
{
    single_prepare_edit(submission, submission->call->id, submission->call->args);
}

static struct record *target_of(const struct submission *submission)
{
    const struct call *call = submission->call;
    return ledger_record(submission->ledger, call->method->kind, bytes_from(call->id));
}

static void decide_patch(struct submission *submission)
{
    struct call *call = submission->call;
    single_patch(submission, target_of(submission), call->args, &call->outcome);
}

static void decide_delete(struct submission *submission)
{
    single_delete(submission, target_of(submission), false, &submission->call->outcome);
}

const struct write_stages patch_stages = {prepare_edit, decide_patch};
const struct write_stages delete_stages = {prepare_edit, decide_delete};
