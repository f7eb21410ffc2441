#include "records/write/write.h"

#include "records/extras.h"
#include "records/ledger/merge.h"
#include "records/ledger/parent.h"
#include "records/ledger/strength.h"
#include "records/write/edit.h"
#include "records/write/naming.h"
#include "records/write/warnings.h"

const char *write_status_name(enum write_status status)
{
    static const char *const names[WRITE_STATUS_COUNT] = {
        "inserted", "updated", "duplicate", "stale", "conflict", "deleted", "skipped", "failed"};
    return names[status];
}

static bool needs_time(const struct kind *kind, const json_t *content)
{
    return kind->lacks_time && kind->lacks_time(content);
}

/* A time that the server would fill in takes no part. */
static bool same_content(const struct kind *kind, const json_t *content, json_t *stored)
{
    if (!needs_time(kind, content))
        return json_equal(content, stored);
    json_auto_t *timeless = json_copy(stored);
    json_object_del(timeless, kind->time_field);
    return json_equal(content, timeless);
}

static bool same_but_for_parent(const struct kind *kind, const json_t *content, json_t *stored)
{
    json_auto_t *moved = json_copy((json_t *)content);
    json_copy_member(moved, stored, kind_parent_field(kind));
    return same_content(kind, moved, stored);
}

/* Whether that is what the record says, or what it last accepted. Parents that have been merged
 * count as one. */
static bool has_content(const struct record *known, const struct write *write,
                        const json_t *content)
{
    const struct kind *kind = write->kind;
    json_t *said = record_content(known);
    if (same_content(kind, content, known->accepted) || same_content(kind, content, said))
        return true;
    const char *field = kind_parent_field(kind);
    if (!field || !parent_is_shown(known, &write->parentage.actual))
        return false;
    const json_t *sent = json_object_get(known->accepted, field);
    bool stayed = json_equal(sent, known->home) || json_equal(sent, json_object_get(said, field));
    return same_but_for_parent(kind, content, said) ||
           (stayed && same_but_for_parent(kind, content, known->accepted));
}

static enum write_status decide_import(const struct record *known, const struct write *write,
                                       const json_t *content)
{
    const struct kind *kind = write->kind;
    enum write_status status = kind->reimport
                                   ? kind->reimport(record_content(known), content, known->patched)
                                   : WRITE_CONFLICT;
    return (status == WRITE_CONFLICT || status == WRITE_STALE) && write->policy.replace
               ? WRITE_UPDATED
               : status;
}

static int64_t revision_of(const struct write *write)
{
    return json_get_integer(write->entry, "revision", 0);
}

/* True too if it names no version. */
static bool saw_last_edit(const struct record *known, const struct write *write)
{
    return record_was_seen(known, json_get_integer(write->entry, "ifVersion", known->version));
}

/* An unmerge may have moved the record since its writer saw it. An edit that repeats the parent
 * that was on display then would move it back. */
static bool moves_unawares(const struct record *known, const struct write *write)
{
    return write->kind->parent && !parent_is_shown(known, &write->parentage.actual) &&
           json_get_integer(write->entry, "ifVersion", known->version) < known->version;
}

/* Once a person has edited the record, a revision must show that it saw the edit. */
static bool may_replace(const struct record *known, const struct write *write)
{
    bool is_blind = known->patched && !json_has(write->entry, "ifVersion");
    return !is_blind && saw_last_edit(known, write) && !moves_unawares(known, write);
}

/* A tombstone keeps its revision, so the replay of a revival that was deleted again is none. */
static bool revives(const struct record *wiped, const struct write *write)
{
    return json_get_flag(write->entry, "revive") && write->policy.may_revise &&
           revision_of(write) > wiped->revision && saw_last_edit(wiped, write);
}

static bool is_outdated(const struct record *known, const struct write *write)
{
    return !write->policy.imported && revision_of(write) < known->revision;
}

enum write_status write_decide(const struct record *known, const struct write *write,
                               const json_t *content)
{
    if (!known)
        return WRITE_INSERTED;
    if (!record_content(known))
        return revives(known, write) ? WRITE_UPDATED : WRITE_DELETED;
    if (is_outdated(known, write))
        return WRITE_STALE;
    if (revision_of(write) > known->revision)
        return may_replace(known, write) ? WRITE_UPDATED : WRITE_CONFLICT;
    if (has_content(known, write, content))
        return WRITE_DUPLICATE;
    return write->policy.imported ? decide_import(known, write, content) : WRITE_CONFLICT;
}

void write_prepare(struct ledger *ledger, struct write *write)
{
    write->external = ledger_want_external(ledger, write->kind, write->entry);
    write->key = ledger_want_key(ledger, write->kind, write->entry);
    const struct reference *own = write->kind->reference;
    struct bytes own_name = own ? json_get_bytes(write->entry, own->name_member) : NO_BYTES;
    if (own_name.data)
        ledger_want_names(ledger, write->kind, own_name);
    if (write->kind->parent)
        naming_prepare(ledger, write);
}

/* Sets the record that the identities name. False if they name two, when a deleted one is set in
 * preference. False too if the guard passed neither, which a checked entry rules out. */
static bool find_known(struct write *write)
{
    if (write->known) {
        write->record = write->known;
        return true;
    }
    struct record *by_external = write->external ? write->external->record : NULL;
    struct record *by_key = write->key ? write->key->record : NULL;
    write->record = by_key && (!by_external || !record_content(by_key)) ? by_key : by_external;
    return (write->external || write->key) && (!by_external || !by_key || by_external == by_key);
}

json_t *write_content(struct ledger *ledger, struct write *write)
{
    const struct kind *kind = write->kind;
    if (kind->parent && !naming_find_parent(ledger, write))
        return NULL;
    json_t *content = json_object();
    if (kind->parent)
        json_object_set_new_nocheck(content, kind_parent_field(kind),
                                    record_id_json(&write->parentage.named));
    if (kind->fill_defaults)
        kind->fill_defaults(content);
    for (const struct field *field = kind->content; field->name; field++)
        if (!kind->parent || strcmp(field->name, kind_parent_field(kind)) != 0)
            json_copy_member(content, write->entry, field->name);
    return content;
}

static void bind_both(struct ledger *ledger, const struct write *write)
{
    ledger_bind(ledger, write->external, write->record);
    ledger_bind(ledger, write->key, write->record);
}

/* Starts as a tombstone. */
static void create(struct ledger *ledger, struct write *write)
{
    struct uuid id = write->policy.dry_run ? record_provisional_id() : uuid_new();
    struct record *record = write->record = record_new(write->kind, &id);
    record->created_by = write->policy.token_id ? json_string(write->policy.token_id) : NULL;
    record->created_at = ledger->now;
    record->source = json_string(kind_source(write->kind, write->entry));
    ledger_add(ledger, record);
    record->version = record->edited = ledger_next_version(ledger, record);
    bind_both(ledger, write);
}

static void accept(struct ledger *ledger, struct write *write, json_t *content)
{
    const struct kind *kind = write->kind;
    struct record *record = write->record;
    json_t *filled = json_copy(content);
    if (needs_time(kind, content))
        json_object_set_new(
            filled, kind->time_field,
            json_instant(json_get_instant(record_content(record), kind->time_field, ledger->now)));
    if (kind->parent)
        parent_assign(record, filled, &write->parentage);
    if (write->parentage.is_deleted)
        warnings_add(write, WARNING_MEDICATION_DELETED, &write->parentage.actual);
    extras_apply(record, write->entry, filled);
    strength_apply(ledger, record, write->entry, filled);
    record_set_content(record, filled);
    strength_follow(ledger, record);
    json_decref(record->accepted);
    record->accepted = json_incref(content);
    record->revision = json_get_integer(write->entry, "revision", record->revision);
}

static void insert(struct ledger *ledger, struct write *write, json_t *content)
{
    create(ledger, write);
    accept(ledger, write, content);
    ledger_sign(ledger, write->record, ACTION_CREATED);
}

static void revise(struct ledger *ledger, struct write *write, json_t *content)
{
    struct record *record = write->record;
    write->revived = !record_content(record);
    bool had_happened = record_happened(record);
    accept(ledger, write, content);
    strength_touch(ledger, record);
    /* The merge was of a dose that had not been taken. It must not hide one that has. */
    if (record_is_hidden(record) && !had_happened && record_happened(record) &&
        !record_happened(merge_survivor(ledger, record))) {
        merge_split(ledger, record);
        warnings_add(write, WARNING_UNMERGED, &record->id);
    }
    if (!write->revived)
        return;
    record->patched = false;
    ledger_note_return(record);
    if (record->is_merged)
        merge_split(ledger, record);
}

/* A medication whose deletion overtook its create still learns its name, for its late doses. */
static void name_tombstone(struct ledger *ledger, const struct write *write)
{
    if (!write->kind->reference || write->record->names)
        return;
    record_add_name(write->record,
                    json_object_get(write->entry, write->kind->reference->name_member));
    ledger_keep(ledger, write->record);
}

/* Only an edit names a version. Two devices' edits of metadata alone have the same revision and
 * content, so the second would pass for a retry of the first. */
static bool drops_extras(const struct write *write, const json_t *content)
{
    return json_has(write->entry, "ifVersion") &&
           extras_would_change(write->record, write->entry, content);
}

/* A stale write needs no parent. One that names none that can be used has unseen content. */
static void check_seen(struct ledger *ledger, struct write *write)
{
    struct record *known = write->record;
    json_auto_t *content = write_content(ledger, write);
    write->record = known;
    write->problem = NULL;
    if (!content || !has_content(known, write, content) || drops_extras(write, content))
        warnings_add(write, WARNING_UNSEEN_CONTENT, &known->id);
}

static void apply(struct ledger *ledger, struct write *write)
{
    const struct record *known = write->record;
    bool content_counts =
        !known || (record_content(known) ? !is_outdated(known, write) : revives(known, write));
    json_auto_t *content = content_counts ? write_content(ledger, write) : NULL;
    if (write->problem) {
        write->status = write->problem->retryable ? WRITE_FAILED : WRITE_CONFLICT;
        return;
    }
    write->status = write_decide(known, write, content);
    if (write->status == WRITE_UPDATED && !write->policy.may_revise) {
        write->status = WRITE_CONFLICT;
        write->problem = &problem_forbidden;
    }
    if (write->status == WRITE_UPDATED && needs_time(write->kind, content) &&
        !record_happened(known)) {
        write->status = WRITE_SKIPPED;
        write->problem = &problem_validation_failed;
        return;
    }
    if (write->status == WRITE_CONFLICT)
        return;

    if (write->status == WRITE_INSERTED)
        insert(ledger, write, content);
    bind_both(ledger, write);
    if (write->status == WRITE_UPDATED)
        revise(ledger, write, content);
    if (write->status == WRITE_STALE && !write->policy.imported)
        check_seen(ledger, write);
    if (write->status == WRITE_DUPLICATE && drops_extras(write, content))
        warnings_add(write, WARNING_UNSEEN_CONTENT, &write->record->id);
    if (write->status == WRITE_DELETED)
        name_tombstone(ledger, write);
}

/* No list holds a hidden record, so it learns of its medication's merges only here. In stored data
 * its survivor may have been deleted without bringing it back. */
static void catch_up(struct ledger *ledger, struct record *hidden)
{
    if (record_is_deleted(merge_survivor(ledger, hidden)))
        merge_split(ledger, hidden);
    else
        parent_follow(ledger, hidden);
}

/* After a conflict the writer needs the revision and version of its own record. */
static void choose_shown(struct ledger *ledger, struct write *write)
{
    write->shown = write->record;
    if (!write->record || !record_is_hidden(write->record) || write->record->kind != write->kind)
        return;
    struct record *survivor = merge_survivor(ledger, write->record);
    warnings_add(write, WARNING_MERGED, &survivor->id);
    if (write->status < WRITE_CONFLICT)
        write->shown = survivor;
}

/* A late retry must not bring back what its account has erased. */
static bool refuse_if_erased(struct write *write)
{
    const struct binding *bindings[] = {write->external, write->key};
    bool was_erased = false;
    for (size_t i = 0; i < COUNT(bindings); i++) {
        if (bindings[i] && bindings[i]->record)
            return false;
        was_erased |= bindings[i] && bindings[i]->was_erased;
    }
    if (was_erased) {
        write->status = WRITE_DELETED;
        write->problem = &problem_erased;
    }
    return was_erased;
}

void write_apply(struct ledger *ledger, struct write *write)
{
    if (refuse_if_erased(write))
        return;
    if (find_known(write)) {
        if (write->record && record_is_hidden(write->record))
            catch_up(ledger, write->record);
        apply(ledger, write);
    } else {
        write->status =
            write->record && !record_content(write->record) ? WRITE_DELETED : WRITE_CONFLICT;
    }
    choose_shown(ledger, write);
}

void write_apply_deletion(struct ledger *ledger, struct write *write)
{
    if (refuse_if_erased(write))
        return;
    /* With two records named, "deleted" must be true of both, and neither goes on a guess. */
    if (!find_known(write)) {
        bool both_gone = write->external && write->key &&
                         !record_content(write->external->record) &&
                         !record_content(write->key->record);
        write->status = both_gone ? WRITE_DELETED : WRITE_CONFLICT;
    } else if (write->record && record_content(write->record) &&
               !saw_last_edit(write->record, write)) {
        write->status = WRITE_CONFLICT;
    } else {
        if (!write->record) {
            create(ledger, write);
            ledger_sign(ledger, write->record, ACTION_DELETED);
        }
        bind_both(ledger, write);
        edit_delete(ledger, write, json_get_integer(write->entry, "ifVersion", 0));
    }
    choose_shown(ledger, write);
}
