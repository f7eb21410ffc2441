#include "records/write/batch.h"

#include "records/write/provisional.h"
#include "records/write/visible.h"

void batch_check_entry(struct call *call, const struct form *form, struct write *write,
                       struct issues *issues)
{
    form_check(form, write->entry, issues);
    if (!issues_count(issues))
        return;
    call_note_issues(call, issues->list);
    enum shape shape = SHAPE_STABLE;
    for (size_t i = 0; shape == SHAPE_STABLE && i < issues_count(issues); i++)
        shape = guard_issue_shape(json_array_get(issues->list, i));
    bool early =
        issues_count(issues) == 1 &&
        json_text_is(json_object_get(json_array_get(issues->list, 0), "code"), "in_future");
    write->status = early ? WRITE_FAILED : WRITE_SKIPPED;
    if (shape != SHAPE_STABLE)
        write->refusal = json_pack("{ss ss sO}", "reason", "unstable_external_id", "shape",
                                   shape_name(shape), "issues", issues->list);
    else
        write->refusal =
            json_pack("{ss sO}", "reason", early ? "in_future" : "invalid", "issues", issues->list);
}

void batch_report_add(const struct call *call, struct batch_report *report,
                      const struct write *write, json_t *members)
{
    json_auto_t *result = json_object();
    json_object_set_new_nocheck(result, "index", json_integer(report->count));
    json_object_set_new_nocheck(result, "status",
                                json_string_nocheck(write_status_name(write->status)));
    if (write->shown && write->shown->kind == write->kind)
        json_object_set_new_nocheck(result, "id", record_id_json(&write->shown->id));
    json_object_update(result, write->result);
    if (write->problem)
        json_object_set_new_nocheck(result, "reason", json_string_nocheck(write->problem->code));
    json_object_update(result, write->refusal);
    json_object_update_new(result, members);
    if (write->warnings)
        json_object_set_nocheck(result, "warnings", write->warnings);
    if (!call_allows(call, SCOPE_READ))
        visible_restrict_entry(call->method, result);
    if (call->dry_run)
        provisional_conceal(result);
    buffer_char(&report->entries, report->count++ ? ',' : '[');
    json_write(&report->entries, result);
}

json_t *batch_report_finish(struct submission *submission, struct batch_report *report)
{
    json_t *counts = json_object();
    for (enum write_status status = 0; status < WRITE_STATUS_COUNT; status++)
        json_object_set_new(counts, write_status_name(status),
                            json_integer(submission->tally.writes[status]));
    submission->tally.batch_entries = report->count;
    buffer_text(&report->entries, report->count ? "]" : "[]");
    json_t *entries = json_verbatim(buffer_bytes(&report->entries));
    buffer_free(&report->entries);
    return json_pack("{sI so so}", "processed", (json_int_t)report->count, "counts", counts,
                     "entries", entries);
}

static void prepare(struct submission *submission)
{
    struct call *call = submission->call;
    const struct kind *kind = call->method->kind; /* NULL for deletions, which each name theirs. */
    const struct form *form = form_find(call->method->form, "entries")->form;
    const json_t *entries = json_object_get(call->args, "entries");
    submission_reserve(submission, json_array_size(entries));
    size_t index;
    json_t *entry;
    json_array_foreach(entries, index, entry) {
        struct write *write = submission_add(
            submission, kind ? kind : kind_by_name(json_get_text(entry, "kind")), entry);
        auto_issues issues = {0};
        batch_check_entry(call, form, write, &issues);
        if (!write->refusal)
            write_prepare(submission->ledger, write);
    }
}

/* At once, since a later entry may change the record again. */
static void note_result(struct write *write)
{
    const struct record *record = write->shown;
    if (!record || write->status == WRITE_FAILED)
        return;
    write->result = json_object();
    if (record->kind == write->kind)
        json_object_set_new_nocheck(write->result, "version", json_integer(record->version));
    if (write->status >= WRITE_STALE)
        json_object_set_new_nocheck(write->result, "record", record_present(record));
}

static void decide(struct submission *submission)
{
    for (size_t i = 0; i < submission->write_count; i++) {
        struct write *write = &submission->writes[i];
        if (write->refusal)
            continue;
        if (submission->call->method->kind)
            write_apply(submission->ledger, write);
        else
            write_apply_deletion(submission->ledger, write);
        note_result(write);
    }
}

static void answer(struct submission *submission)
{
    struct batch_report report = {0};
    for (size_t i = 0; i < submission->write_count; i++)
        batch_report_add(submission->call, &report, &submission->writes[i], NULL);
    outcome_succeed(&submission->call->outcome, 200, batch_report_finish(submission, &report));
}

const struct write_stages batch_stages = {prepare, decide, .answer = answer};
