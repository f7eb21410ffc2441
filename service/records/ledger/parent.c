#include "records/ledger/parent.h"

#include "base/text.h"
#include "records/merge/merge.h"
#include "records/read/browse.h"

#include <limits.h>

enum {
    MOVE_ROWS = 500
};

void parent_prepare(struct ledger *ledger, struct write *write)
{
    const struct kind *parent = write->kind->parent;
    const struct reference *reference = parent->reference;
    write->parent = write_want_external(
        ledger, parent, json_object_get(write->entry, reference->by_identity->name));
    ledger_want_id(ledger, json_get_bytes(write->entry, reference->id_field));
    struct bytes name = json_get_bytes(write->entry, reference->by_name->name);
    if (name.data)
        ledger_want_names(ledger, parent, name);
}

struct parentage parent_resolve(struct ledger *ledger, struct record *named)
{
    const struct record *actual = merge_survivor(ledger, named);
    return (struct parentage){named->id, actual->id, record_is_deleted(actual)};
}

/* Of the records that share a name, those that are called so now, or else all. Merged or deleted,
 * they count as one if their merges end in one place, and a live end goes before a deleted one. */
static const struct named *settle_tie(struct ledger *ledger, const struct kind *kind,
                                      struct bytes name)
{
    CLEANUP(list_free) struct list bearers = {0};
    names_list_bearers(ledger_names(ledger), name, &bearers);
    for (size_t i = 0; i < bearers.count; i++)
        ledger_want_id(ledger,
                       bytes_from(uuid_format(&((struct named *)bearers.items[i])->id).text));
    auto_free char *folded = text_fold(name);
    const struct named *best = NULL;
    const struct record *best_end = NULL;
    int best_rank = INT_MAX;
    bool tied = false;
    for (size_t i = 0; i < bearers.count; i++) {
        const struct named *named = bearers.items[i];
        struct record *record = ledger_need(ledger, kind, &named->id);
        if (!record)
            continue;
        const struct record *end = merge_survivor(ledger, record);
        int rank =
            (strcmp(named->folded, folded) != 0) * 3 + named->deleted + record_is_deleted(end);
        if (rank > best_rank)
            continue;
        tied = rank == best_rank && (tied || end != best_end);
        if (rank < best_rank || uuid_compare(&named->id, &best->id) < 0)
            best = named;
        best_rank = rank;
        best_end = end;
    }
    return tied ? NULL : best;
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
    if (write->problem == kind->reference->ambiguous && (named = settle_tie(ledger, kind, name)))
        write->problem = NULL;
    if (!named)
        return false;
    write->parentage = (struct parentage){named->id, named->id};
    struct record *gone = named->deleted ? ledger_need(ledger, kind, &named->id) : NULL;
    if (gone)
        write->parentage = parent_resolve(ledger, gone);
    return true;
}

bool parent_find(struct ledger *ledger, struct write *write)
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

static void set_home(struct record *record, const struct parentage *parentage)
{
    json_decref(record->home);
    record->home = uuid_compare(&parentage->named, &parentage->actual)
                       ? record_id_json(&parentage->named)
                       : NULL;
}

bool parent_is_shown(const struct record *record, const struct uuid *id)
{
    const json_t *shown = json_object_get(record_content(record), kind_parent_field(record->kind));
    return shown && json_text_is(shown, uuid_format(id).text);
}

void parent_assign(struct record *record, json_t *content, const struct parentage *parentage)
{
    if (!parent_is_shown(record, &parentage->named))
        set_home(record, parentage);
    json_object_set_new_nocheck(content, kind_parent_field(record->kind),
                                record_id_json(&parentage->actual));
}

bool parent_follow(struct ledger *ledger, struct record *record)
{
    const char *field = kind_parent_field(record->kind);
    json_t *said = record_content(record);
    struct uuid id;
    if (!field || !said ||
        !uuid_read(record->home ? json_text(record->home) : json_get_bytes(said, field), &id))
        return false;
    struct record *home = ledger_need(ledger, record->kind->parent, &id);
    if (!home)
        return false;
    struct parentage parentage = parent_resolve(ledger, home);
    set_home(record, &parentage);
    if (parent_is_shown(record, &parentage.actual))
        return false;
    json_t *content = json_copy(said);
    json_object_set_new_nocheck(content, field, record_id_json(&parentage.actual));
    record_set_content(record, content);
    return true;
}

static json_t *filter_for(const struct record *parent)
{
    return json_pack("{so}", parent->kind->reference->id_field, record_id_json(&parent->id));
}

int64_t parent_count_children(struct ledger *ledger, const struct record *parent)
{
    int64_t count = 0;
    int64_t no_anchor;
    for (size_t i = 0; i < KIND_COUNT; i++) {
        if (kinds[i]->parent != parent->kind)
            continue;
        json_auto_t *filter = filter_for(parent);
        count += browse_count(ledger, &(struct listing){kinds[i], filter}, NULL, &no_anchor);
    }
    return count;
}

/* Memory holds one page at a time, and the records that writes of this transaction point at. */
static void move_page(struct ledger *ledger, const struct rows *page)
{
    struct list strangers = {0};
    for (size_t row = 0; row < rows_count(page); row++) {
        struct position position = browse_position(page, row);
        bool is_held = ledger_record(ledger, NULL, bytes_from(uuid_format(&position.id).text));
        struct record *child = ledger_read_row(ledger, page, row);
        if (child && !is_held)
            list_add(&strangers, child);
        if (child && parent_follow(ledger, child))
            ledger_touch_lightly(ledger, child);
    }
    ledgers_flush((struct ledgers){ledger, 1});
    for (size_t i = 0; i < strangers.count && !ledger_fault(ledger); i++)
        ledger_drop(ledger, strangers.items[i]);
    list_free(&strangers);
}

static void move_kind(struct ledger *ledger, const struct kind *kind, const struct record *parent)
{
    json_auto_t *filter = filter_for(parent);
    struct listing listing = {kind, filter, .limit = MOVE_ROWS};
    struct position last;
    ledgers_flush((struct ledgers){ledger, 1});
    for (bool more = true; more && !ledger_fault(ledger); listing.after = &last) {
        auto_rows page = browse_list(ledger, &listing);
        move_page(ledger, page);
        more = rows_count(page) == MOVE_ROWS;
        if (more)
            last = browse_position(page, MOVE_ROWS - 1);
    }
}

void parent_move_children(struct ledger *ledger, const struct record *parent)
{
    for (size_t i = 0; i < KIND_COUNT; i++) {
        if (kinds[i]->parent != parent->kind)
            continue;
        if (ledger->is_shared)
            ledger->must_go_alone = true;
        else
            move_kind(ledger, kinds[i], parent);
    }
}
