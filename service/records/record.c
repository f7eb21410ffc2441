#include "records/record.h"

#include "base/instant.h"

const char *const action_names[ACTION_COUNT + 1] = {"created", "updated",  "deleted", "revived",
                                                    "merged",  "unmerged", "moved"};

static void saying_free(struct saying *saying)
{
    json_decref(saying->content);
    json_decref(saying->extras);
    json_decref(saying->strength);
    json_decref(saying->strengths);
    json_decref(saying->merged_into);
    json_decref(saying->merged_from);
}

struct record *record_new(const struct kind *kind, const struct uuid *id)
{
    struct record *record = memory_new(sizeof *record);
    *record = (struct record){.id = *id, .kind = kind, .identities = json_array()};
    return record;
}

void record_free(void *pointer)
{
    struct record *record = pointer;
    if (!record)
        return;
    json_decref(record->source);
    json_decref(record->content);
    json_decref(record->accepted);
    json_decref(record->identities);
    json_decref(record->names);
    json_decref(record->created_by);
    json_decref(record->extras);
    json_decref(record->hidden);
    json_decref(record->links);
    json_decref(record->home);
    json_decref(record->imported);
    json_decref(record->unmerged_from);
    json_decref(record->updated_by);
    json_decref(record->updated_by_name);
    json_decref(record->strength);
    json_decref(record->strengths);
    saying_free(&record->said);
    free(record);
}

void record_add_name(struct record *record, json_t *name)
{
    if (!record->names)
        record->names = json_array();
    json_incref(name);
    for (size_t i = json_array_size(record->names); i-- > 0;)
        if (json_equal(json_array_get(record->names, i), name))
            json_array_remove(record->names, i);
    json_array_append_new(record->names, name);
}

/* A deleted medication's doses stay, and its window must still judge them. */
static void wipe_extras(struct record *record)
{
    json_auto_t *kept = json_object();
    for (const struct field *field = record->kind->extras; field && field->name; field++)
        json_copy_member(kept, record->extras, field->name);
    json_decref(record->extras);
    record->extras = json_object_size(kept) ? json_incref(kept) : NULL;
}

void record_set_content(struct record *record, json_t *content)
{
    json_t **said = record->hidden ? &record->hidden : &record->content;
    json_decref(*said);
    *said = content;
    if (!content) {
        json_decref(record->accepted);
        json_decref(record->home);
        json_decref(record->imported);
        record->accepted = record->home = record->imported = NULL;
        json_decref(record->strength);
        json_decref(record->strengths);
        record->strength = record->strengths = NULL;
        wipe_extras(record);
    } else if (record->kind->reference) {
        record_add_name(record, json_object_get(content, record->kind->reference->name_member));
    }
}

struct bytes record_name(const struct record *record)
{
    const json_t *names = record ? record->names : NULL;
    return json_text(json_array_get(names, json_array_size(names) - 1));
}

bool record_happened(const struct record *record)
{
    const json_t *said = record ? record_content(record) : NULL;
    return said && record->kind->occurrence && record->kind->occurrence(said).happened;
}

/* NULL if there are none. */
static json_t *list_merged_from(const struct record *record)
{
    json_auto_t *ids = record->links ? json_array() : NULL;
    size_t index;
    const json_t *link;
    json_array_foreach(record->links, index, link)
        if (!json_get_flag(link, "deleted"))
            json_array_append(ids, json_object_get(link, "id"));
    return json_array_size(ids) ? json_incref(ids) : NULL;
}

/* Borrows all but `merged_into` and `merged_from`. */
static struct saying saying_now(const struct record *record)
{
    return (struct saying){
        record_content(record),
        record->extras,
        record->strength,
        record->strengths,
        record_is_hidden(record) ? record_id_json(&record->merged_into) : NULL,
        list_merged_from(record),
        record->revision,
    };
}

void record_note_version(struct record *record)
{
    saying_free(&record->said);
    record->said = saying_now(record);
    json_incref(record->said.content);
    json_incref(record->said.extras);
    json_incref(record->said.strength);
    json_incref(record->said.strengths);
}

int64_t record_time(const struct record *record)
{
    const json_t *said = record_content(record);
    return json_get_instant(said, kind_time_field(record->kind, said), record->created_at);
}

static void set_if(json_t *object, const char *name, json_t *value)
{
    if (value)
        json_object_set_nocheck(object, name, value);
}

static void add_stamps(json_t *object, const struct record *record, int64_t revision, bool whole)
{
    json_object_set_new_nocheck(object, "revision", json_integer(revision));
    json_object_set_new_nocheck(object, "version", json_integer(record->version));
    if (!whole)
        return;
    json_object_set_new_nocheck(object, "createdAt", json_instant(record->created_at));
    json_object_set_new_nocheck(object, "updatedAt", json_instant(record->updated_at));
    set_if(object, "createdBy", record->created_by);
    set_if(object, "updatedBy", record->updated_by);
}

/* The action that goes without saying in the stored form. */
static enum action likely_action(const struct record *record)
{
    if (record_is_deleted(record))
        return record_is_hidden(record) ? ACTION_MERGED : ACTION_DELETED;
    return record->version == 1 ? ACTION_CREATED : ACTION_UPDATED;
}

static enum action read_action(const struct record *record, const json_t *name)
{
    for (enum action action = 0; name && action < ACTION_COUNT; action++)
        if (json_text_is(name, action_names[action]))
            return action;
    return likely_action(record);
}

static void store_merges(json_t *stored, const struct record *record)
{
    if (record->edited != record->version)
        json_object_set_new_nocheck(stored, "edited", json_integer(record->edited));
    if (record->is_merged)
        json_object_set_new_nocheck(stored, "mergedInto", record_id_json(&record->merged_into));
    set_if(stored, "hidden", record->hidden);
    set_if(stored, "links", json_array_size(record->links) ? record->links : NULL);
    set_if(stored, "home", record->home);
    set_if(stored, "unmergedFrom", record->unmerged_from);
}

json_t *record_to_stored(const struct record *record)
{
    json_t *stored = json_object();
    add_stamps(stored, record, record->revision, true);
    set_if(stored, "updatedByName", record->updated_by_name);
    if (record->action != likely_action(record))
        json_object_set_new_nocheck(stored, "action", json_string(action_names[record->action]));
    set_if(stored, "source", record->source);
    set_if(stored, "identities", record->identities);
    if (record->shown != json_array_size(record->identities))
        json_object_set_new_nocheck(stored, "shown", json_integer((json_int_t)record->shown));
    set_if(stored, "deleted", record_is_deleted(record) ? json_true() : NULL);
    set_if(stored, "content", record->content);
    const json_t *said = record_content(record);
    if (record->accepted != said && !json_equal(record->accepted, said))
        set_if(stored, "accepted", record->accepted);
    set_if(stored, "patched", record->patched ? json_true() : NULL);
    set_if(stored, "names", record->names);
    set_if(stored, "extras", record->extras);
    set_if(stored, "strength", record->strength);
    set_if(stored, "strengths", record->strengths);
    set_if(stored, "imported", record->imported);
    store_merges(stored, record);
    return stored;
}

/* So that content compares equal to what was written, however large its numbers. */
static void recover_numbers(json_t *content)
{
    for (void *at = json_object_iter(content); at; at = json_object_iter_next(content, at)) {
        json_t *value = json_object_iter_value(at);
        json_t *number = json_verbatim_source(value).data ? json_as_number(value) : NULL;
        if (number)
            json_object_iter_set_new(content, at, number);
    }
}

struct record *record_from_stored(const struct kind *kind, const struct uuid *id,
                                  const json_t *stored)
{
    json_t *content = json_object_get(stored, "content");
    json_t *accepted = json_object_get(stored, "accepted");
    json_t *identities = json_object_get(stored, "identities");
    json_t *hidden = json_object_get(stored, "hidden");
    json_t *said = content ? content : hidden;
    if (!kind || !json_is_array(identities) || (content && hidden) ||
        json_get_flag(stored, "deleted") == json_is_object(content))
        return NULL;
    recover_numbers(said);
    recover_numbers(accepted);
    struct record *record = memory_new(sizeof *record);
    *record = (struct record){
        .id = *id,
        .kind = kind,
        .version = json_get_integer(stored, "version", 1),
        .revision = json_get_integer(stored, "revision", 0),
        .created_at = json_get_instant(stored, "createdAt", 0),
        .updated_at = json_get_instant(stored, "updatedAt", 0),
        .patched = json_get_flag(stored, "patched"),
        .source = json_incref(json_object_get(stored, "source")),
        .content = json_incref(content),
        .accepted = json_incref(accepted && said ? accepted : said),
        .identities = json_incref(identities),
        .shown = (size_t)json_get_integer(stored, "shown", (int64_t)json_array_size(identities)),
        .names = json_incref(json_object_get(stored, "names")),
        .created_by = json_incref(json_object_get(stored, "createdBy")),
        .extras = json_incref(json_object_get(stored, "extras")),
        .hidden = json_incref(hidden),
        .links = json_incref(json_object_get(stored, "links")),
        .home = said ? json_incref(json_object_get(stored, "home")) : NULL,
        .unmerged_from = json_incref(json_object_get(stored, "unmergedFrom")),
        .updated_by = json_incref(json_object_get(stored, "updatedBy")),
        .updated_by_name = json_incref(json_object_get(stored, "updatedByName")),
        .strength = said ? json_incref(json_object_get(stored, "strength")) : NULL,
        .strengths = said ? json_incref(json_object_get(stored, "strengths")) : NULL,
    };
    if (said && json_is_object(json_object_get(stored, "imported")))
        record->imported = json_incref(json_object_get(stored, "imported"));
    if (!said && record->extras)
        wipe_extras(record);
    record->edited = json_get_integer(stored, "edited", record->version);
    record->is_merged = uuid_read(json_get_bytes(stored, "mergedInto"), &record->merged_into);
    record->action = read_action(record, json_object_get(stored, "action"));
    record_note_version(record);
    return record;
}

json_t *record_id_json(const struct uuid *id)
{
    return json_string_nocheck(uuid_format(id).text);
}

/* In place of a version 7 UUID's time. It lies in the year 10889, so these ids sort last as new
 * ones do. */
static const uint8_t provisional_mark[6] = {0xff, 0xff, 0xff, 0x5e, 0x3e, 0x1d};

struct uuid record_provisional_id(void)
{
    struct uuid id = uuid_new();
    memcpy(id.bytes, provisional_mark, sizeof provisional_mark);
    return id;
}

bool record_id_is_provisional(const struct uuid *id)
{
    return !memcmp(id->bytes, provisional_mark, sizeof provisional_mark);
}

/* Shows the first identity of each sort. */
static void add_identities(json_t *shown, const struct record *record)
{
    set_if(shown, record->kind->source_field, record->source);
    for (size_t i = 0; i < record->shown && i < json_array_size(record->identities); i++) {
        const json_t *identity = json_array_get(record->identities, i);
        if (!json_object_get(shown, "idempotencyKey"))
            json_copy_member(shown, identity, "idempotencyKey");
        if (json_object_get(shown, "externalId"))
            continue;
        json_copy_member(shown, identity, "externalId");
        if (record->kind->identity_field)
            set_if(shown, record->kind->identity_field, json_object_get(identity, "type"));
        set_if(shown, record->kind->source_field, json_object_get(identity, "source"));
    }
}

static void add_strengths(json_t *shown, const json_t *strengths)
{
    json_auto_t *earlier = strengths ? json_array() : NULL;
    size_t index;
    json_t *strength;
    json_array_foreach(strengths, index, strength)
        if (!json_get_flag(strength, "wiped"))
            json_array_append_new(earlier, json_copy(strength));
    if (!json_array_size(earlier))
        return;
    const json_t *last = json_array_get(strengths, json_array_size(strengths) - 1);
    set_if(shown, STRENGTH_SINCE_FIELD, json_object_get(last, "until"));
    set_if(shown, EARLIER_STRENGTHS_FIELD, earlier);
}

static json_t *present(const struct record *record, const struct saying *saying)
{
    json_t *shown = json_object();
    json_object_set_new_nocheck(shown, "id", record_id_json(&record->id));
    add_identities(shown, record);
    if (saying->content) {
        json_object_update(shown, saying->content);
        set_if(shown, DOSE_STRENGTH_FIELD, saying->strength);
        add_strengths(shown, saying->strengths);
        if (kind_has_local_time(record->kind))
            set_if(shown, "utcOffset", json_null());
        json_object_update(shown, saying->extras);
        set_if(shown, "mergedFrom", saying->merged_from);
    }
    set_if(shown, "mergedInto", saying->merged_into);
    add_stamps(shown, record, saying->revision, saying->content != NULL);
    return shown;
}

json_t *record_present(const struct record *record)
{
    struct saying saying = saying_now(record);
    saying.content = record->content;
    json_t *shown = present(record, &saying);
    json_decref(saying.merged_into);
    json_decref(saying.merged_from);
    return shown;
}

json_t *record_present_version(const struct record *record)
{
    return record->said.content ? present(record, &record->said) : NULL;
}
