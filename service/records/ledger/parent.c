#include "records/ledger/parent.h"

#include "records/ledger/browse.h"
#include "records/ledger/merge.h"
#include "records/ledger/strength.h"

enum {
    MOVE_ROWS = 500
};

struct parentage parent_resolve(struct ledger *ledger, struct record *named)
{
    const struct record *actual = merge_survivor(ledger, named);
    return (struct parentage){named->id, actual->id, record_is_deleted(actual)};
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
    if (!parent_is_shown(record, &parentage->actual)) {
        json_decref(record->strength);
        record->strength = NULL;
    }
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
            ledger_touch_lightly(ledger, child, ACTION_MOVED);
        else if (child && strength_follow(ledger, child))
            ledger_touch_lightly(ledger, child, ACTION_UPDATED);
    }
    ledgers_flush((struct ledgers){ledger, 1});
    for (size_t i = 0; i < strangers.count && !ledger_fault(ledger); i++)
        ledger_drop(ledger, strangers.items[i]);
    list_free(&strangers);
}

static void move_kind(struct ledger *ledger, const struct kind *kind, const struct record *parent,
                      int64_t from)
{
    json_auto_t *filter = filter_for(parent);
    json_object_set_new(filter, "from", json_instant(from));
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

void parent_update_children(struct ledger *ledger, const struct record *parent, int64_t from)
{
    for (size_t i = 0; i < KIND_COUNT; i++) {
        if (kinds[i]->parent != parent->kind)
            continue;
        if (ledger->is_shared)
            ledger->must_go_alone = true;
        else
            move_kind(ledger, kinds[i], parent, from);
    }
}

void parent_move_children(struct ledger *ledger, const struct record *parent)
{
    parent_update_children(ledger, parent, INSTANT_MIN);
}
