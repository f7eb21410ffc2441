#include "records/duplicates/accept.h"

#include "call/guard.h"
#include "records/duplicates/disagreements.h"
#include "records/write/edit.h"

const struct form accept_form = {
    {FIELDS({"id", LABEL_FIELD, .required = true, .described_as = &field_id,
             .about = "The record of a group that has only one.",
             .example = "'019ca875-0c00-7001-9d11-5c2f6e8a9b70'"},
            {"importId", &field_identity, .required = true, .described_as = &field_id,
             .about = "That of the group, so that a later file's word is not taken unseen.",
             .example = "'019ca875-0c00-7003-8c55-0e4b7a1f6d23'"})}};

static void prepare(struct submission *submission)
{
    ledger_want_id(submission->ledger, json_get_bytes(submission->call->args, "id"));
}

static bool is_of_import(const json_t *note, const json_t *args)
{
    return json_equal(json_object_get(note, "import"), json_object_get(args, "importId"));
}

/* To accept that a row has vanished deletes the record, and its notes with it. */
static bool is_repeat(const struct record *record, const json_t *args)
{
    size_t index;
    const json_t *note;
    json_array_foreach(disagreements_of(record), index, note)
        if (is_of_import(note, args) && json_text_is(json_object_get(note, "settled"), "accepted"))
            return true;
    return !record_content(record);
}

/* The file's content is then what its source last sent, so later files update it as before. */
static void take_content(struct call *call, struct ledger *ledger, struct record *record,
                         const json_t *proposed)
{
    const char *parent = kind_parent_field(record->kind);
    json_auto_t *patch = json_object();
    for (const struct field *field = record->kind->content; field->name; field++) {
        if (parent && !strcmp(field->name, parent))
            continue;
        json_object_set(patch, field->name, json_null());
        json_copy_member(patch, proposed, field->name);
    }
    auto_issues issues = {0};
    if (edit_patch(ledger, record, patch, &issues)) {
        outcome_invalid(&call->outcome, &issues);
        return;
    }
    json_t *accepted = json_copy(record->content);
    if (parent)
        json_copy_member(accepted, record->accepted, parent);
    json_decref(record->accepted);
    record->accepted = accepted;
    record->patched = false;
}

static void apply(struct call *call, struct ledger *ledger, struct record *record, json_t *note)
{
    json_object_set_new(note, "settled", json_string("accepted"));
    ledger_keep(ledger, record);
    if (disagreement_is_rename(note))
        return;
    if (json_has(note, "proposed")) {
        take_content(call, ledger, record, json_object_get(note, "proposed"));
        return;
    }
    struct write write = {record->kind, .record = record};
    edit_delete(ledger, &write, 0);
    json_decref(write.warnings);
}

static void answer(struct submission *submission)
{
    struct call *call = submission->call;
    struct ledger *ledger = submission->ledger;
    struct record *record = ledger_record(ledger, NULL, json_get_bytes(call->args, "id"));
    const struct record *other = NULL;
    json_t *note = record ? disagreements_find_open(ledger, record, &other) : NULL;
    if (note && !other && is_of_import(note, call->args))
        apply(call, ledger, record, note);
    else if (!record || !is_repeat(record, call->args))
        outcome_explain(&call->outcome, &problem_not_found,
                        "That import has no open disagreement with that record alone. Read the "
                        "queue again.");
    ledger->discarded = call->outcome.problem != NULL;
    if (ledger->discarded)
        return;
    ledgers_flush((struct ledgers){ledger, 1});
    audit_event(&call->exchange->audit, call->dry_run ? NULL : "accepted");
    outcome_succeed(&call->outcome, 200, json_pack("{ss}", "status", "accepted"));
}

/* It reads and writes in its last stage, so it must have the transaction to itself. */
const struct write_stages accept_stages = {prepare, .answer = answer, .may_discard = true};
