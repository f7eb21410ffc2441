#include "records/merge/merging.h"

#include "records/ledger/parent.h"
#include "records/merge/merge.h"
#include "records/write/single.h"

const struct form merging_form = {
    {FIELDS({"from", LABEL_FIELD, .required = true, .described_as = &field_id,
             .about = "The record that is to be hidden in this one.",
             .example = "'019ca875-0c00-7002-b3a4-1e7d0c5f2a88'"})}};

static void prepare(struct submission *submission)
{
    ledger_want_id(submission->ledger, bytes_from(submission->call->id));
    ledger_want_id(submission->ledger, json_get_bytes(submission->call->args, "from"));
}

static bool went_into(struct ledger *ledger, const struct record *other, const struct record *into)
{
    for (int i = 0; other && other->is_merged && i < MERGE_DEPTH_LIMIT; i++)
        if ((other = ledger_need(ledger, other->kind, &other->merged_into)) == into)
            return true;
    return false;
}

static bool refuse(struct outcome *outcome, const char *reason, const struct record *record)
{
    outcome_explain(outcome, &problem_merge_conflict, "%s", reason);
    outcome->details = json_pack("{so}", "record", record_present(record));
    return false;
}

static bool may_merge(struct submission *submission, struct record *into, struct record *other)
{
    struct ledger *ledger = submission->ledger;
    struct outcome *outcome = &submission->call->outcome;
    if (record_is_hidden(other))
        return refuse(outcome, "That record is merged into another. Unmerge it first.", other);
    if (!single_require_live(other, outcome))
        return false;
    const char *obstacle = merge_obstacle(ledger, into, other);
    if (obstacle)
        return refuse(outcome, obstacle, other);
    if (!single_require_live(into, outcome) ||
        !single_require_version(submission->call, into, outcome))
        return false;
    return parent_count_children(ledger, other) <= MOVE_LIMIT ||
           refuse(outcome, "A merge moves at most 100,000 records. Try it the other way round.",
                  other);
}

static void note(struct submission *submission, const char *event)
{
    audit_event(&submission->call->exchange->audit, submission->call->dry_run ? NULL : event);
}

static void decide_merge(struct submission *submission)
{
    struct call *call = submission->call;
    struct ledger *ledger = submission->ledger;
    struct record *into = ledger_record(ledger, call->method->kind, bytes_from(call->id));
    struct record *other =
        ledger_record(ledger, call->method->kind, json_get_bytes(call->args, "from"));
    if (!into || !other) {
        outcome_explain(&call->outcome, &problem_not_found,
                        "The account has no %s with the id in %s.", call->method->kind->name,
                        into ? "`from`" : "the path");
        return;
    }
    /* What is so already is a success, whatever the precondition (RFC 9110, 13.1.1). */
    if (!went_into(ledger, other, into)) {
        if (!may_merge(submission, into, other))
            return;
        merge_join(ledger, into, other);
        note(submission, "merged");
    }
    const struct record *survivor = merge_survivor(ledger, into);
    if (single_require_live(survivor, &call->outcome))
        single_show(survivor, &call->outcome);
}

static void decide_unmerge(struct submission *submission)
{
    struct call *call = submission->call;
    struct record *record =
        ledger_record(submission->ledger, call->method->kind, bytes_from(call->id));
    if (record && record_is_hidden(record)) {
        if (!single_require_version(call, record, &call->outcome))
            return;
        merge_split(submission->ledger, record);
        note(submission, "unmerged");
    }
    if (single_require_live(record, &call->outcome))
        single_show(record, &call->outcome);
}

const struct write_stages *merging_stages(const struct kind *kind)
{
    static const struct write_stages shared = {prepare, decide_merge};
    static const struct write_stages alone = {prepare, decide_merge, .may_discard = true};
    return kind->reference ? &alone : &shared;
}

const struct write_stages *unmerging_stages(const struct kind *kind)
{
    static const struct write_stages shared = {prepare, decide_unmerge};
    static const struct write_stages alone = {prepare, decide_unmerge, .may_discard = true};
    return kind->reference ? &alone : &shared;
}
