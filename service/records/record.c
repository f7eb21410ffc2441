#include "records/record.h"

#include "base/instant.h"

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
        wipe_extras(record);
    } else if (record->kind->reference) {
        record_add_name(record, json_object_get(content, record->kind->reference->name_member));
    }
}

int64_t record_time(const struct record *record)
{
    return json_get_instant(record->content, kind_time_field(record->kind, record->content),
                            record->created_at);
}

static void set_if(json_t *object, const char *name, json_t *value)
{
    if (value)
        json_object_set_nocheck(object, name, value);
}

static void add_history(json_t *object, const struct record *record, bool whole)
{
    json_object_set_new_nocheck(object, "revision", json_integer(record->revision));
    json_object_set_new_nocheck(object, "version", json_integer(record->version));
    if (!whole)
        return;
    json_object_set_new_nocheck(object, "createdAt", json_instant(record->created_at));
    json_object_set_new_nocheck(object, "updatedAt", json_instant(record->updated_at));
    set_if(object, "createdBy", record->created_by);
}

/* Format 1 knows none of this, and takes a hidden record for a deleted one. */
static void store_merges(json_t *stored, const struct record *record)
{
    if (record->edited != record->version)
        json_object_set_new_nocheck(stored, "edited", json_integer(record->edited));
    if (record->is_merged)
        json_object_set_new_nocheck(stored, "mergedInto", record_id_json(&record->merged_into));
    set_if(stored, "hidden", record->hidden);
    set_if(stored, "links", json_array_size(record->links) ? record->links : NULL);
    set_if(stored, "home", record->home);
}

json_t *record_to_stored(const struct record *record)
{
    json_t *stored = json_object();
    add_history(stored, record, true);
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
    };
    if (said && json_is_object(json_object_get(stored, "imported")))
        record->imported = json_incref(json_object_get(stored, "imported"));
    if (!said && record->extras)
        wipe_extras(record);
    record->edited = json_get_integer(stored, "edited", record->version);
    record->is_merged = uuid_read(json_get_bytes(stored, "mergedInto"), &record->merged_into);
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

static void add_merged_from(json_t *shown, const struct record *record)
{
    json_auto_t *ids = record->links ? json_array() : NULL;
    size_t index;
    const json_t *link;
    json_array_foreach(record->links, index, link)
        if (!json_get_flag(link, "deleted"))
            json_array_append(ids, json_object_get(link, "id"));
    set_if(shown, "mergedFrom", json_array_size(ids) ? ids : NULL);
}

json_t *record_present(const struct record *record)
{
    json_t *shown = json_object();
    json_object_set_new_nocheck(shown, "id", record_id_json(&record->id));
    add_identities(shown, record);
    if (!record_is_deleted(record)) {
        json_object_update(shown, record->content);
        if (kind_has_local_time(record->kind))
            set_if(shown, "utcOffset", json_null());
        json_object_update(shown, record->extras);
        add_merged_from(shown, record);
    } else if (record_is_hidden(record)) {
        json_object_set_new_nocheck(shown, "mergedInto", record_id_json(&record->merged_into));
    }
    add_history(shown, record, !record_is_deleted(record));
    return shown;
}
