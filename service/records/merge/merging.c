#include "records/merge/merging.h"

#include "records/ledger/merge.h"
#include "records/ledger/parent.h"
#include "records/write/single.h"

static const struct field one_id = {"from", LABEL_FIELD};

/* One id stays as it is, since a kept answer's fingerprint covers the checked text. */
static json_t *read_ids(const struct field *field, json_t *value, struct issues *issues)
{
    if (!json_is_array(value))
        return field_label.read(&one_id, value, issues);
    if (!json_array_size(value) || json_array_size(value) > (size_t)field->max) {
        issues_add(issues, field->name, json_array_size(value) ? "too_long" : "required",
                   "Must have 1 to %d ids.", (int)field->max);
        return NULL;
    }
    json_auto_t *ids = json_array();
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_array_append_new(ids, field_label.read(&one_id, json_array_get(value, i), issues)))
            return NULL;
    return json_incref(ids);
}

#define ID_SCHEMA "{'type':'string','format':'uuid'}"

static const struct field_type field_ids = {
    NULL, read_ids,
    .keywords = "{'oneOf':[" ID_SCHEMA
                ",{'type':'array','minItems':1,'maxItems':99,'items':" ID_SCHEMA "}]}"};

const struct form merging_form = {{FIELDS(
    {"from", &field_ids, .required = true, .max = MERGE_SIZE_LIMIT - 1,
     .about = "The record that is to be hidden in this one, or a list of them: all or none.",
     .example = "'019ca875-0c00-7002-b3a4-1e7d0c5f2a88'"},
    {"force", &field_boolean, .fallback = "false",
     .about = "Even if that hides a taken dose in one that was not, or another medication's."})}};

/* The id at that place in `from`. Absent past its end. */
static struct bytes id_in_from(const struct call *call, size_t place)
{
    const json_t *from = json_object_get(call->args, "from");
    if (json_is_array(from))
        return json_text(json_array_get(from, place));
    return place ? NO_BYTES : json_text(from);
}

static void prepare(struct submission *submission)
{
    ledger_want_id(submission->ledger, bytes_from(submission->call->id));
    for (size_t i = 0; id_in_from(submission->call, i).data; i++)
        ledger_want_id(submission->ledger, id_in_from(submission->call, i));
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

const char *merging_loss(const struct record *into, const struct record *other)
{
    const char *parent = kind_parent_field(into->kind);
    if (parent && !json_equal(json_object_get(into->content, parent),
                              json_object_get(other->content, parent)))
        return "These doses are of different medications. Merge the medications first if they are "
               "one, or send force: true.";
    if (record_happened(other) && !record_happened(into))
        return "That would hide a taken dose in one that was not taken. Merge them the other way "
               "round, or send force: true.";
    return NULL;
}

/* Without a version, a request that has been undone before looks the same as its late retry. */
static bool require_intent(struct call *call, const struct record *record, bool was_undone)
{
    if (!single_require_version(call, record, &call->outcome))
        return false;
    if (!was_undone || precondition_names(&call->precondition, record->version))
        return true;
    outcome_fail(&call->outcome, &problem_precondition_required);
    return false;
}

static bool may_hide(struct submission *submission, struct record *into, struct record *other)
{
    struct outcome *outcome = &submission->call->outcome;
    if (record_is_hidden(other))
        return refuse(outcome, "That record is merged into another. Unmerge it first.", other);
    if (!single_require_live(other, outcome))
        return false;
    const char *obstacle = merge_obstacle(submission->ledger, into, other);
    if (obstacle)
        return refuse(outcome, obstacle, other);
    if (!single_require_live(into, outcome) ||
        !require_intent(submission->call, into, merge_has_left(other, into)))
        return false;
    const char *loss =
        json_get_flag(submission->call->args, "force") ? NULL : merging_loss(into, other);
    return !loss || refuse(outcome, loss, other);
}

/* Nothing is changed until all have passed. */
static bool may_merge(struct submission *submission, struct record *into, const struct list *others)
{
    struct ledger *ledger = submission->ledger;
    struct outcome *outcome = &submission->call->outcome;
    size_t size = others->count ? merge_family_size(ledger, into) : 0;
    int64_t moving = 0;
    for (size_t i = 0; i < others->count; i++) {
        struct record *other = others->items[i];
        if (!may_hide(submission, into, other))
            return false;
        size += merge_family_size(ledger, other);
        if (size > MERGE_SIZE_LIMIT)
            return refuse(outcome, MERGE_TOO_LARGE, other);
        moving += parent_count_children(ledger, other);
        if (moving > MOVE_LIMIT)
            return refuse(outcome,
                          "A merge moves at most 100,000 records. Try it the other way round.",
                          other);
    }
    return true;
}

/* Adds those in `from` that are yet to be merged, each once. What is so already is a success,
 * whatever the precondition (RFC 9110, 13.1.1). False if an id is unknown. */
static bool list_others(struct submission *submission, struct record *into, struct list *others)
{
    const struct call *call = submission->call;
    for (size_t i = 0; id_in_from(call, i).data; i++) {
        struct record *other = ledger_record(submission->ledger, into->kind, id_in_from(call, i));
        if (!other)
            return false;
        bool is_done = went_into(submission->ledger, other, into);
        for (size_t j = 0; j < others->count; j++)
            is_done |= others->items[j] == other;
        if (!is_done)
            list_add(others, other);
    }
    return true;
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
    CLEANUP(list_free) struct list others = {0};
    if (!into || !list_others(submission, into, &others)) {
        outcome_explain(&call->outcome, &problem_not_found,
                        "The account has no %s with the id in %s.", call->method->kind->name,
                        into ? "`from`" : "the path");
        return;
    }
    if (!may_merge(submission, into, &others))
        return;
    for (size_t i = 0; i < others.count; i++)
        merge_join(ledger, into, others.items[i]);
    if (others.count)
        note(submission, "merged");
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
        if (!require_intent(call, record, json_array_size(record->unmerged_from)))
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
