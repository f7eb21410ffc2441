#include "api/jmap/set.h"

#include "api/jmap/metadata.h"
#include "api/jmap/read.h"
#include "base/instant.h"
#include "records/forms.h"
#include "records/write/single.h"

/* A submission's scratch has two maps by creation id: "refused", with the issues of each create
 * that failed its check, and "created", with the id that each got, which later steps may name as
 * #key. */

static const struct set_context *context_of(const struct submission *submission)
{
    return submission->call->context;
}

static void report(struct submission *submission, json_t *steps, const char *key,
                   const struct outcome *outcome)
{
    const json_t *issues = json_object_get(outcome->details, "issues");
    call_note_issues(submission->call, issues);
    for (size_t i = 0; i < json_array_size(issues); i++)
        submission->tally.may_succeed_later |=
            json_text_is(json_object_get(json_array_get(issues, i), "code"), "in_future");
    if (!outcome->problem) {
        json_array_append_new(steps, json_pack("{ss sO}", "key", key, "data", outcome->data));
        return;
    }
    submission->tally.may_succeed_later |= outcome->problem->retryable;
    json_array_append_new(steps, json_pack("{ss ss ss sO*}", "key", key, "code",
                                           outcome->problem->code, "message",
                                           outcome_message(outcome), "details", outcome->details));
}

static json_t *issues_of(const struct call *call, const char *step, json_t *entry)
{
    struct issues issues = {0};
    form_check(form_find(call->method->form, step)->form, entry, &issues);
    return issues.list;
}

/* It is the dose's reference that is wrong. Taken for a clash, it would say that it exists. */
static void blame_parent(const struct write *write, struct outcome *outcome)
{
    const struct kind *parent = write->kind->parent;
    if (!parent || (write->problem != parent->reference->not_found &&
                    write->problem != parent->reference->ambiguous &&
                    write->problem != &problem_identity_conflict))
        return;
    const char *field = parent->reference->by_identity->name;
    if (!json_has(write->entry, field))
        field = parent->reference->by_name->name;
    if (!json_has(write->entry, field))
        field = parent->reference->id_field;
    auto_issues issues = {0};
    issues_add(&issues, field, outcome->problem->code, "Names no %s that fits.", parent->name);
    if (!outcome->details)
        outcome->details = json_object();
    json_object_set(outcome->details, "issues", issues.list);
}

static json_t *create_all(struct submission *submission)
{
    json_t *steps = json_array();
    struct write *write = submission->writes;
    const char *key;
    json_t *entry;
    json_object_foreach(json_object_get(submission->call->args, "create"), key, entry) {
        auto_outcome outcome = {0};
        json_t *issues = json_object_get(json_object_get(submission->scratch, "refused"), key);
        if (issues) {
            outcome_invalid(&outcome, &(struct issues){issues});
        } else {
            write_apply(submission->ledger, write);
            single_answer(write, &outcome);
            blame_parent(write, &outcome);
            if (!outcome.problem)
                json_object_set_new(json_object_get(submission->scratch, "created"), key,
                                    record_id_json(&write->shown->id));
            write++;
        }
        report(submission, steps, key, &outcome);
    }
    return steps;
}

/* The id of the latest record that was created under a #key. Any other text stands for itself. */
static const char *id_meant(const struct submission *submission, const char *given)
{
    if (*given != '#')
        return given;
    const char *id = json_get_text(json_object_get(submission->scratch, "created"), given + 1);
    if (!id)
        id = json_get_text(context_of(submission)->created_ids, given + 1);
    return id ? id : given;
}

/* Fails the outcome if the token may not change records. */
static struct record *find_target(const struct submission *submission, const char *id,
                                  struct outcome *outcome)
{
    if (call_allows(submission->call, SCOPE_WRITE))
        return ledger_record(submission->ledger, submission->call->method->kind, bytes_from(id));
    outcome_explain(outcome, &problem_forbidden, "This token lacks the scope write.");
    return NULL;
}

/* A date has several spellings. */
static bool is_as_shown(const struct kind *kind, const json_t *shown, const char *name,
                        const json_t *value)
{
    int64_t instant;
    if (jmap_is_date(kind, name) && instant_parse(json_text(value), &instant) == INSTANT_OK)
        return instant == json_get_instant(shown, name, INT64_MIN);
    const json_t *now = json_object_get(shown, name);
    return json_equal(value, now ? now : json_null());
}

/* A client may send a whole record back, so long as what it cannot change is as it was. */
static json_t *without_unchanged(const struct record *record, json_t *patch)
{
    json_t *rest = json_is_object(patch) ? json_copy(patch) : json_incref(patch);
    json_auto_t *shown = record ? record_present(record) : NULL;
    const char *name;
    json_t *value;
    json_object_foreach(patch, name, value) {
        if (record && jmap_is_property(record->kind, name) &&
            !form_find(&forms_of(record->kind)->patch, name) &&
            is_as_shown(record->kind, shown, name, value))
            json_object_del(rest, name);
    }
    /* In a record that is sent back whole, that is the start of the strength that it had. Taken
     * for the start of a new one, it would rewrite the doses since. */
    const json_t *since = json_object_get(patch, STRENGTH_SINCE_FIELD);
    if (record && since && record->kind->reference &&
        (json_has(patch, "id") || json_has(patch, "version")) &&
        is_as_shown(record->kind, shown, STRENGTH_SINCE_FIELD, since))
        json_object_del(rest, STRENGTH_SINCE_FIELD);
    return rest;
}

static void update(struct submission *submission, struct record *record, json_t *given,
                   struct outcome *outcome)
{
    json_auto_t *patch = without_unchanged(record, given);
    metadata_expand_paths(patch, json_object_get(record->extras, "metadata"));
    auto_issues issues = {issues_of(submission->call, "update", patch)};
    if (issues.list)
        outcome_invalid(outcome, &issues);
    else
        single_patch(submission, record, patch, outcome);
    if (!outcome->problem)
        outcome->data = json_pack("{so}", "record", outcome->data);
}

static json_t *update_all(struct submission *submission)
{
    json_t *steps = json_array();
    const char *key;
    json_t *given;
    json_object_foreach(json_object_get(context_of(submission)->sent, "update"), key, given) {
        auto_outcome outcome = {0};
        const char *id = id_meant(submission, key);
        struct record *record = find_target(submission, id, &outcome);
        if (!outcome.problem && single_require_live(record, &outcome))
            update(submission, record, given, &outcome);
        report(submission, steps, id, &outcome);
    }
    return steps;
}

static json_t *destroy_all(struct submission *submission)
{
    json_t *steps = json_array();
    size_t index;
    json_t *given;
    json_array_foreach(json_object_get(context_of(submission)->sent, "destroy"), index, given) {
        auto_outcome outcome = {0};
        const char *id = id_meant(submission, json_string_value(given));
        struct record *record = find_target(submission, id, &outcome);
        if (!outcome.problem)
            single_delete(submission, record, json_has(submission->call->args, "ifInState"),
                          &outcome);
        json_auto_t *warnings = json_incref(json_object_get(outcome.data, "warnings"));
        json_object_clear(outcome.data);
        json_object_set(outcome.data, "warnings", warnings);
        report(submission, steps, id, &outcome);
    }
    return steps;
}

static void prepare(struct submission *submission)
{
    const struct call *call = submission->call;
    json_t *creates = json_object_get(call->args, "create");
    submission->scratch = json_pack("{s{} s{}}", "refused", "created");
    submission_reserve(submission, json_object_size(creates));
    const char *key;
    size_t index;
    json_t *item;
    json_object_foreach(creates, key, item) {
        json_t *issues = issues_of(call, "create", item);
        if (issues)
            json_object_set_new(json_object_get(submission->scratch, "refused"), key, issues);
        else
            write_prepare(submission->ledger, submission_add(submission, call->method->kind, item));
    }
    json_object_foreach(json_object_get(context_of(submission)->sent, "update"), key, item)
        single_prepare_edit(submission, id_meant(submission, key), item);
    json_array_foreach(json_object_get(context_of(submission)->sent, "destroy"), index, item)
        single_prepare_edit(submission, id_meant(submission, json_string_value(item)), NULL);
}

static void decide(struct submission *submission)
{
    struct call *call = submission->call;
    /* Updates that name one record in several ways count as one in the call's own arguments. */
    auto_issues issues = {0};
    jmap_check_set_size(context_of(submission)->sent, &issues);
    json_auto_t *old_state = jmap_state(submission->ledger->counter);
    const json_t *expected = json_object_get(call->args, "ifInState");
    if (issues_count(&issues))
        outcome_invalid(&call->outcome, &issues);
    else if (expected && !json_equal(expected, old_state))
        outcome_fail(&call->outcome, &problem_precondition_failed);
    else
        outcome_succeed(
            &call->outcome, 200,
            json_pack("{sO so}", "oldState", old_state, "create", create_all(submission)));
    if (call->outcome.problem)
        submission_drop_writes(submission);
}

static void amend(struct submission *submission)
{
    json_t *data = submission->call->outcome.data;
    if (!data)
        return;
    json_object_set_new(data, "update", update_all(submission));
    json_object_set_new(data, "destroy", destroy_all(submission));
    json_object_set_new(data, "newState", jmap_state(submission->ledger->counter));
}

const struct write_stages jmap_set_stages = {prepare, decide, amend};
