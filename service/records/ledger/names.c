#include "records/ledger/names.h"

#include "base/text.h"

#include <search.h>

/* The records that have, or have had, one name. */
struct bearers {
    char *folded;
    size_t count;
    const struct named **records;
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct bearers *)left)->folded, ((const struct bearers *)right)->folded);
}

struct name_index *names_new(const struct digest *account)
{
    struct name_index *index = memory_new(sizeof *index);
    *index = (struct name_index){*account, .size = 1};
    return index;
}

static void free_named(void *pointer)
{
    struct named *named = pointer;
    free(named->name);
    free(named->folded);
    json_decref(named->strength);
    json_decref(named->strengths);
    free(named);
}

static void free_bearers(void *pointer)
{
    struct bearers *bearers = pointer;
    free(bearers->folded);
    free(bearers->records);
    free(bearers);
}

void names_free(struct name_index *index)
{
    if (!index)
        return;
    tdestroy(index->by_id, free_named);
    tdestroy(index->by_name, free_bearers);
    buffer_free(&index->nameless);
    free(index);
}

static void add_bearer(struct name_index *index, const char *folded, const struct named *named)
{
    struct bearers *bearers =
        tree_find(&index->by_name, &(struct bearers){(char *)folded}, compare_names);
    if (!bearers) {
        bearers = memory_zeroed(1, sizeof *bearers);
        bearers->folded = memory_text(folded, strlen(folded));
        tree_add(&index->by_name, bearers, compare_names);
    }
    for (size_t i = 0; i < bearers->count; i++)
        if (bearers->records[i] == named)
            return;
    bearers->records =
        memory_resize(bearers->records, (bearers->count + 1) * sizeof(struct named *));
    bearers->records[bearers->count++] = named;
    index->size++;
}

static void drop_bearer(const void *node, VISIT visit, void *named)
{
    struct bearers *bearers = *(struct bearers *const *)node;
    for (size_t i = bearers->count; (visit == postorder || visit == leaf) && i-- > 0;)
        if (bearers->records[i] == named)
            bearers->records[i] = bearers->records[--bearers->count];
}

/* Undoing an import takes away the names of the medications that it made. */
static void forget_names(struct name_index *index, struct named *named)
{
    twalk_r(index->by_name, drop_bearer, named);
    free(named->name);
    free(named->folded);
    named->name = named->folded = NULL;
}

void names_note(struct name_index *index, const struct record *record)
{
    if (!record->kind->reference)
        return;
    struct named *named = tree_find(&index->by_id, &record->id, uuid_compare);
    if (!named) {
        named = memory_new(sizeof *named);
        *named = (struct named){record->id, record->kind};
        tree_add(&index->by_id, named, uuid_compare);
        index->size += !record->names;
        if (!record->names)
            buffer_add(&index->nameless, BYTES_OF(record->id));
    }
    named->deleted = record_is_deleted(record);
    named->born = record->born;
    named->window = names_window_of(record);
    json_decref(named->strength);
    json_decref(named->strengths);
    named->strength = json_incref(json_object_get(record->content, STRENGTH_FIELD));
    named->strengths = json_incref(record->strengths);
    if (named->name && !json_array_size(record->names))
        forget_names(index, named);
    for (size_t i = 0; i < json_array_size(record->names); i++) {
        struct bytes name = json_text(json_array_get(record->names, i));
        free(named->name);
        free(named->folded);
        named->name = memory_text(name.data, name.size);
        named->folded = text_fold(name);
        add_bearer(index, named->folded, named);
    }
}

const struct named *names_get(const struct name_index *index, const struct uuid *id)
{
    return tree_find(&index->by_id, id, uuid_compare);
}

int64_t names_window_of(const struct record *record)
{
    return json_get_integer(record->extras, "duplicateWindowMs", DEFAULT_WINDOW_MS);
}

/* Lower is better. */
static int rank_of(const struct named *named, const char *folded)
{
    return (strcmp(named->folded, folded) != 0) * 2 + named->deleted;
}

const struct named *names_find(const struct name_index *index, const struct kind *kind,
                               struct bytes name, const struct uuid *preferred,
                               const struct problem **problem)
{
    auto_free char *folded = text_fold(name);
    const struct bearers *bearers =
        tree_find(&index->by_name, &(struct bearers){folded}, compare_names);
    const struct named *best = NULL;
    bool tied = false;
    for (size_t i = 0; bearers && i < bearers->count; i++) {
        const struct named *candidate = bearers->records[i];
        if (candidate->kind != kind)
            continue;
        if (preferred && !uuid_compare(preferred, &candidate->id))
            return candidate;
        int lead = best ? rank_of(best, folded) - rank_of(candidate, folded) : 1;
        if (lead >= 0)
            tied = lead == 0;
        if (lead > 0)
            best = candidate;
    }
    if (best && !tied)
        return best;
    *problem = best ? kind->reference->ambiguous : kind->reference->not_found;
    return NULL;
}

static void list_live(const struct bearers *bearers, struct list *out)
{
    for (size_t i = 0; bearers && i < bearers->count; i++)
        if (!rank_of(bearers->records[i], bearers->folded))
            list_add(out, (void *)bearers->records[i]);
}

static void visit_bearers(const void *node, VISIT visit, void *out)
{
    if (visit == postorder || visit == leaf)
        list_live(*(struct bearers *const *)node, out);
}

void names_list_live(const struct name_index *index, const char *folded, struct list *out)
{
    if (folded)
        list_live(tree_find(&index->by_name, &(struct bearers){(char *)folded}, compare_names),
                  out);
    else
        twalk_r(index->by_name, visit_bearers, out);
}

void names_list_bearers(const struct name_index *index, struct bytes name, struct list *out)
{
    auto_free char *folded = text_fold(name);
    const struct bearers *bearers =
        tree_find(&index->by_name, &(struct bearers){folded}, compare_names);
    for (size_t i = 0; bearers && i < bearers->count; i++)
        list_add(out, (void *)bearers->records[i]);
}

bool names_is_current(const struct name_index *index, const struct kind *kind, struct bytes name)
{
    const struct problem *problem = NULL;
    const struct named *found = names_find(index, kind, name, NULL, &problem);
    auto_free char *folded = text_fold(name);
    return found && !rank_of(found, folded);
}

void names_list_nameless(struct name_index *index, struct buffer *out)
{
    struct buffer still = {0};
    for (size_t at = 0; at < index->nameless.size; at += sizeof(struct uuid)) {
        const struct named *named =
            tree_find(&index->by_id, index->nameless.data + at, uuid_compare);
        if (!named->name)
            buffer_add(&still, BYTES_OF(named->id));
    }
    buffer_free(&index->nameless);
    index->nameless = still;
    buffer_add(out, buffer_bytes(&still));
}

bool names_include(const struct record *record, struct bytes name)
{
    auto_free char *wanted = text_fold(name);
    for (size_t i = json_array_size(record->names); i-- > 0;) {
        auto_free char *folded = text_fold(json_text(json_array_get(record->names, i)));
        if (!strcmp(folded, wanted))
            return true;
    }
    return false;
}
