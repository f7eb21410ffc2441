#include "files/backup/relink.h"

#include "records/ledger/merge.h"
#include "records/ledger/parent.h"

struct relinking relink_begin(const struct ledger *ledger)
{
    return (struct relinking){ledger->counter, json_array(), json_object(), json_object()};
}

void relink_free(struct relinking *relinking)
{
    json_decref(relinking->pending);
    json_decref(relinking->links);
    json_decref(relinking->ids);
}

void relink_take(struct relinking *relinking, struct record *record, int64_t line)
{
    size_t index;
    json_t *link;
    json_array_foreach(record->links, index, link)
        json_object_set(relinking->links, json_get_text(link, "id"), link);
    json_array_clear(record->links);
    if (record->is_merged)
        json_array_append_new(relinking->pending,
                              json_pack("{so so sI}", "id", record_id_json(&record->id), "into",
                                        record_id_json(&record->merged_into), "line",
                                        (json_int_t)line));
    record->is_merged = false;
}

void relink_note_kept(struct relinking *relinking, const struct record *record,
                      const struct record *kept)
{
    if (uuid_compare(&record->id, &kept->id))
        json_object_set_new(relinking->ids, uuid_format(&record->id).text,
                            record_id_json(&kept->id));
}

static struct bytes id_here(const struct relinking *relinking, const json_t *merge, const char *end)
{
    const json_t *own = json_object_get(relinking->ids, json_get_text(merge, end));
    return own ? json_text(own) : json_get_bytes(merge, end);
}

/* A survivor that the account had is changed by this. One from the backup is only made whole. */
static void link_one(const struct relinking *relinking, struct ledger *ledger, struct record *into,
                     struct record *record)
{
    json_t *link = json_object_get(relinking->links, uuid_format(&record->id).text);
    bool is_restored = (into->first_born ? into->first_born : into->born) > relinking->began;
    merge_link(into, record,
               link && is_restored
                   ? json_copy(link)
                   : json_pack("{sI}", "version",
                               (json_int_t)(is_restored ? into->version
                                                        : ledger_next_version(ledger, into))));
    if (!is_restored)
        ledger_touch_lightly(ledger, into, ACTION_MERGED);
    record_note_version(into);
    record_note_version(record);
    ledger_keep(ledger, into);
    ledger_keep(ledger, record);
    parent_move_children(ledger, record);
}

/* Takes the pending merges through `step` a piece at a time, with both ends of each at hand. */
static int64_t walk(const struct relinking *relinking, struct ledger *ledger,
                    void (*step)(const struct relinking *, struct ledger *, struct record *into,
                                 struct record *record))
{
    enum {
        PIECE = 250
    };
    for (size_t i = 0; i < json_array_size(relinking->pending); i++) {
        if (i % PIECE == 0) {
            ledger_forget(ledger);
            const json_t *ahead;
            for (size_t j = i; j < i + PIECE && (ahead = json_array_get(relinking->pending, j));
                 j++) {
                ledger_want_id(ledger, json_get_bytes(ahead, "id"));
                ledger_want_id(ledger, id_here(relinking, ahead, "into"));
            }
            ledger_fetch(ledger);
        }
        const json_t *merge = json_array_get(relinking->pending, i);
        struct record *record = ledger_record(ledger, NULL, json_get_bytes(merge, "id"));
        struct record *into =
            record ? ledger_record(ledger, record->kind, id_here(relinking, merge, "into")) : NULL;
        if (!into)
            return json_get_integer(merge, "line", 0);
        step(relinking, ledger, into, record);
    }
    return 0;
}

static void link_if_it_fits(const struct relinking *relinking, struct ledger *ledger,
                            struct record *into, struct record *record)
{
    if (merge_obstacle(ledger, into, record))
        merge_split(ledger, record);
    else
        link_one(relinking, ledger, into, record);
}

/* The account deleted the survivor without knowing what the backup hides in it. */
static void return_if_orphaned(const struct relinking *relinking, struct ledger *ledger,
                               struct record *into, struct record *record)
{
    (void)relinking;
    if (record_is_hidden(record) && record_is_deleted(merge_survivor(ledger, into)) &&
        !record_is_hidden(into))
        merge_split(ledger, record);
}

int64_t relink_finish(struct relinking *relinking, struct ledger *ledger)
{
    int64_t line = walk(relinking, ledger, link_if_it_fits);
    if (!line)
        line = walk(relinking, ledger, return_if_orphaned);
    json_array_clear(relinking->pending);
    return line;
}
