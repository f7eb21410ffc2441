#include "records/ledger/merge.h"

#include "records/ledger/parent.h"

static struct record *next_in_chain(struct ledger *ledger, const struct record *record)
{
    return record->is_merged ? ledger_need(ledger, record->kind, &record->merged_into) : NULL;
}

static struct record *climb(struct ledger *ledger, struct record *record, int *steps)
{
    for (struct record *next; *steps < MERGE_DEPTH_LIMIT && (next = next_in_chain(ledger, record));
         ++*steps)
        record = next;
    return record;
}

struct record *merge_survivor(struct ledger *ledger, struct record *record)
{
    return climb(ledger, record, &(int){0});
}

/* NULL if the other end has forgotten the link, as stored data may have. */
static struct record *linked(struct ledger *ledger, const struct record *record, const json_t *link)
{
    struct uuid id;
    struct record *other =
        uuid_read(json_get_bytes(link, "id"), &id) ? ledger_need(ledger, record->kind, &id) : NULL;
    return other && other->is_merged && !uuid_compare(&other->merged_into, &record->id) ? other
                                                                                        : NULL;
}

/* Adds the records that were merged straight into this one. One round trip brings them all. */
static void list_linked(struct ledger *ledger, const struct record *record, struct list *out)
{
    size_t index;
    const json_t *link;
    json_array_foreach(record->links, index, link)
        ledger_want_id(ledger, json_get_bytes(link, "id"));
    json_array_foreach(record->links, index, link) {
        struct record *other = linked(ledger, record, link);
        if (other)
            list_add(out, other);
    }
}

int merge_list_family(struct ledger *ledger, struct record *record, struct list *family)
{
    size_t at = family->count;
    list_add(family, record);
    for (int height = 0;; height++) {
        size_t end = family->count;
        for (; at < end; at++)
            list_linked(ledger, family->items[at], family);
        if (family->count == end || height > MERGE_DEPTH_LIMIT)
            return height;
    }
}

size_t merge_family_size(struct ledger *ledger, struct record *record)
{
    CLEANUP(list_free) struct list family = {0};
    merge_list_family(ledger, record, &family);
    return family.count;
}

const char *merge_obstacle(struct ledger *ledger, struct record *into, struct record *other)
{
    int depth = 0;
    struct record *survivor = climb(ledger, into, &depth);
    if (survivor == other)
        return "A record cannot be merged into itself, or into one that was merged into it.";
    struct list both = {0};
    merge_list_family(ledger, survivor, &both);
    depth += 1 + merge_list_family(ledger, other, &both);
    size_t size = both.count;
    list_free(&both);
    if (size > MERGE_SIZE_LIMIT)
        return MERGE_TOO_LARGE;
    return depth > MERGE_DEPTH_LIMIT ? "A chain of merges can be at most 16 long." : NULL;
}

void merge_link(struct record *into, struct record *other, json_t *link)
{
    other->is_merged = true;
    other->merged_into = into->id;
    json_object_set_new(link, "id", record_id_json(&other->id));
    if (!into->links)
        into->links = json_array();
    size_t place = json_array_size(into->links);
    while (place && json_get_integer(json_array_get(into->links, place - 1), "version", 0) >
                        json_get_integer(link, "version", 0))
        place--;
    json_array_insert_new(into->links, place, link);
}

/* Otherwise a dose that was taken late in the evening could move to another day. */
static void take_local_time(struct record *into, const struct record *other)
{
    if (json_has(into->extras, "utcOffset") || json_has(into->extras, "timeZone") ||
        (!json_has(other->extras, "utcOffset") && !json_has(other->extras, "timeZone")))
        return;
    json_auto_t *before = into->extras;
    into->extras = before ? json_copy(before) : json_object();
    json_copy_member(into->extras, other->extras, "utcOffset");
    json_copy_member(into->extras, other->extras, "timeZone");
}

void merge_join(struct ledger *ledger, struct record *into, struct record *other)
{
    take_local_time(into, other);
    merge_link(into, other,
               json_pack("{sI}", "version", (json_int_t)ledger_next_version(ledger, into)));
    ledger_touch_lightly(ledger, into, ACTION_MERGED);
    /* The doses leave first, so that no follower of the feed drops them with their medication. */
    parent_move_children(ledger, other);
    other->hidden = other->content;
    other->content = NULL;
    ledger_touch_lightly(ledger, other, ACTION_MERGED);
}

static void unlink_from(struct ledger *ledger, struct record *into, const struct record *other)
{
    struct uuid_text id = uuid_format(&other->id);
    for (size_t i = json_array_size(into->links); i-- > 0;)
        if (json_text_is(json_object_get(json_array_get(into->links, i), "id"), id.text))
            json_array_remove(into->links, i);
    ledger_touch_lightly(ledger, into, ACTION_UNMERGED);
}

bool merge_has_left(const struct record *record, const struct record *into)
{
    struct uuid_text id = uuid_format(&into->id);
    for (size_t i = 0; i < json_array_size(record->unmerged_from); i++)
        if (json_text_is(json_array_get(record->unmerged_from, i), id.text))
            return true;
    return json_array_size(record->unmerged_from) == UNMERGED_FROM_LIMIT;
}

static void note_leaving(struct record *record, const struct record *into)
{
    if (merge_has_left(record, into))
        return;
    if (!record->unmerged_from)
        record->unmerged_from = json_array();
    json_array_append_new(record->unmerged_from, record_id_json(&into->id));
}

/* Returns the survivor that it has left. */
static struct record *detach(struct ledger *ledger, struct record *record)
{
    struct record *survivor = merge_survivor(ledger, record);
    struct record *into = next_in_chain(ledger, record);
    if (into) {
        unlink_from(ledger, into, record);
        note_leaving(record, into);
        note_leaving(record, survivor);
    }
    /* A late merge may name the end of the chain, and its If-Match must fail too. */
    if (into && into != survivor)
        ledger_touch_lightly(ledger, survivor, ACTION_UNMERGED);
    record->is_merged = false;
    if (record_is_hidden(record)) {
        record->content = record->hidden;
        record->hidden = NULL;
        /* Its medication may have been merged or unmerged while it was out of the lists. */
        parent_follow(ledger, record);
        ledger_touch_lightly(ledger, record, ACTION_UNMERGED);
        ledger_note_return(record);
    }
    ledger_keep(ledger, record);
    return survivor;
}

void merge_split(struct ledger *ledger, struct record *record)
{
    parent_move_children(ledger, detach(ledger, record));
}

static void wipe_family(struct ledger *ledger, struct record *record)
{
    struct list family = {0};
    merge_list_family(ledger, record, &family);
    for (size_t i = 0; i < family.count; i++) {
        struct record *member = family.items[i];
        size_t index;
        json_t *link;
        json_array_foreach(member->links, index, link)
            json_object_set_new(link, "deleted", json_true());
        ledger_keep(ledger, member);
        if (!record_is_hidden(member))
            continue;
        record_set_content(member, NULL);
        ledger_touch(ledger, member);
    }
    list_free(&family);
}

/* A wiped record cannot come back, so those that were merged into it do. */
static void bring_back(struct ledger *ledger, struct record *record, struct list *returned)
{
    struct list pending = {0};
    list_add(&pending, record);
    for (size_t i = 0; i < pending.count; i++) {
        if (!record_is_hidden(pending.items[i])) {
            list_linked(ledger, pending.items[i], &pending);
            continue;
        }
        detach(ledger, pending.items[i]);
        list_add(returned, pending.items[i]);
    }
    list_free(&pending);
}

void merge_dissolve(struct ledger *ledger, struct record *survivor, int64_t seen,
                    struct list *returned)
{
    json_auto_t *links = json_copy(survivor->links);
    size_t index;
    json_t *link;
    json_array_foreach(links, index, link) {
        struct record *other = linked(ledger, survivor, link);
        json_object_set_new(link, "deleted", json_true());
        if (other && seen >= json_get_integer(link, "version", 0))
            wipe_family(ledger, other);
        else if (other)
            bring_back(ledger, other, returned);
    }
    if (returned->count)
        parent_move_children(ledger, survivor);
}
