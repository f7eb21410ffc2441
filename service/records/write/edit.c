#include "records/write/edit.h"

#include "records/extras.h"
#include "records/forms.h"
#include "records/ledger/merge.h"
#include "records/ledger/parent.h"
#include "records/ledger/strength.h"
#include "records/write/warnings.h"

static json_t *patched(const struct record *record, const json_t *patch)
{
    json_t *content = json_copy(record->content);
    for (const struct field *field = record->kind->content; field->name; field++) {
        if (json_is_null(json_object_get(patch, field->name)))
            json_object_del(content, field->name);
        else
            json_copy_member(content, patch, field->name);
    }
    if (record->kind->fill_defaults)
        record->kind->fill_defaults(content);
    return content;
}

static void check_identity_kept(const struct record *record, const json_t *content,
                                struct issues *issues)
{
    const char *field = record->kind->identity_field;
    if (!field ||
        json_equal(json_object_get(content, field), json_object_get(record->content, field)))
        return;
    for (size_t i = 0; i < json_array_size(record->identities); i++) {
        if (json_has(json_array_get(record->identities, i), "type")) {
            issues_add(issues, field, "immutable",
                       "It is part of this record's identity, and cannot change.");
            return;
        }
    }
}

const struct problem *edit_patch(struct ledger *ledger, struct record *record, json_t *patch,
                                 struct issues *issues)
{
    json_auto_t *content = patched(record, patch);
    form_check(&forms_of(record->kind)->complete, content, issues);
    if (record->kind->check_patch)
        record->kind->check_patch(patch, issues);
    check_identity_kept(record, content, issues);
    if (issues_count(issues))
        return &problem_validation_failed;

    const char *parent_field = kind_parent_field(record->kind);
    if (parent_field && json_get_text(patch, parent_field)) {
        struct record *parent =
            ledger_record(ledger, record->kind->parent, json_get_bytes(patch, parent_field));
        if (!parent)
            return record->kind->parent->reference->not_found;
        struct parentage parentage = parent_resolve(ledger, parent);
        parent_assign(record, content, &parentage);
        if (record->home)
            ledger_keep(ledger, record);
    }
    bool is_corrected = !json_equal(content, record->content);
    bool is_redated = strength_apply(ledger, record, patch, content);
    if (extras_apply(record, patch, content) || is_corrected || is_redated) {
        record_set_content(record, json_incref(content));
        /* A revision keeps the extras that it does not name, so they need no such guard. */
        record->patched |= is_corrected;
        strength_touch(ledger, record);
    }
    return NULL;
}

void edit_delete(struct ledger *ledger, struct write *write, int64_t seen)
{
    struct record *record = write->record;
    write->status = WRITE_DELETED;
    if (!record_content(record))
        return;
    struct list returned = {0};
    if (record_is_hidden(record))
        warnings_add(write, WARNING_MERGED, &merge_survivor(ledger, record)->id);
    else
        merge_dissolve(ledger, record, seen, &returned);
    for (size_t i = 0; i < returned.count; i++)
        warnings_add(write, WARNING_UNMERGED, &((struct record *)returned.items[i])->id);
    list_free(&returned);
    record_set_content(record, NULL);
    ledger_touch(ledger, record);
}
