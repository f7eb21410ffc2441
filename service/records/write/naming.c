#include "records/write/naming.h"

#include "records/write/warnings.h"

void naming_prepare(struct ledger *ledger, struct write *write)
{
    const struct kind *parent = write->kind->parent;
    const struct reference *reference = parent->reference;
    write->parent = ledger_want_external(
        ledger, parent, json_object_get(write->entry, reference->by_identity->name));
    ledger_want_id(ledger, json_get_bytes(write->entry, reference->id_field));
    struct bytes name = json_get_bytes(write->entry, reference->by_name->name);
    if (name.data)
        ledger_want_names(ledger, parent, name);
}

/* A retry keeps the parent that its name meant the first time, whatever was added since. */
static bool find_by_name(struct ledger *ledger, struct write *write, struct bytes name)
{
    const struct kind *kind = write->kind->parent;
    struct uuid first;
    bool has_first =
        write->record &&
        uuid_read(json_get_bytes(write->record->accepted, kind->reference->id_field), &first);
    const struct named *named =
        names_find(ledger_names(ledger), kind, name, has_first ? &first : NULL, &write->problem);
    bool guessed = false;
    if (write->problem == kind->reference->ambiguous &&
        (named = parent_settle_tie(ledger, kind, name, &guessed)))
        write->problem = NULL;
    if (!named)
        return false;
    write->parentage = (struct parentage){named->id, named->id};
    struct record *gone = named->deleted ? ledger_need(ledger, kind, &named->id) : NULL;
    if (gone)
        write->parentage = parent_resolve(ledger, gone);
    if (guessed)
        warnings_add(write, WARNING_MEDICATION_AMBIGUOUS, &write->parentage.actual);
    return true;
}

bool naming_find_parent(struct ledger *ledger, struct write *write)
{
    const struct reference *reference = write->kind->parent->reference;
    struct bytes name = json_get_bytes(write->entry, reference->by_name->name);
    if (name.data)
        return find_by_name(ledger, write, name);
    struct record *parent = write->parent
                                ? write->parent->record
                                : ledger_record(ledger, write->kind->parent,
                                                json_get_bytes(write->entry, reference->id_field));
    if (!parent) {
        write->problem = reference->not_found;
        return false;
    }
    name = json_get_bytes(json_object_get(write->entry, reference->by_identity->name),
                          reference->name_member);
    if (name.data && parent->names && !names_include(parent, name)) {
        write->problem = &problem_identity_conflict;
        write->record = parent;
        return false;
    }
    write->parentage = parent_resolve(ledger, parent);
    return true;
}
