#include "api/jmap/creation.h"

#include "records/kind.h"

struct adoption {
    const json_t *created;
    bool in_doubt;
};

static json_t *created_id(struct adoption *adoption, const char *text)
{
    json_t *id = text && *text == '#' ? json_object_get(adoption->created, text + 1) : NULL;
    adoption->in_doubt |= json_is_null(id);
    return json_is_null(id) ? NULL : id;
}

static void adopt_member(struct adoption *adoption, json_t *object, const char *name)
{
    json_t *id = created_id(adoption, json_get_text(object, name));
    if (id)
        json_object_set(object, name, id);
}

/* Whatever the kind of the call: a field that it lacks is part of its fingerprint too. */
static void adopt_parents(struct adoption *adoption, json_t *object)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (kinds[i]->reference)
            adopt_member(adoption, object, kinds[i]->reference->id_field);
}

static void adopt_list(struct adoption *adoption, json_t *args, const char *name)
{
    const json_t *given = json_object_get(args, name);
    if (!json_is_array(given))
        return;
    json_t *ids = json_array();
    size_t index;
    json_t *item;
    json_array_foreach(given, index, item) {
        json_t *id = created_id(adoption, json_text(item).data);
        json_array_append(ids, id ? id : item);
    }
    json_object_set_new(args, name, ids);
}

static void adopt_updates(struct adoption *adoption, json_t *args)
{
    json_t *given = json_object_get(args, "update");
    if (!json_is_object(given))
        return;
    json_t *updates = json_object();
    const char *key;
    json_t *patch;
    json_object_foreach(given, key, patch) {
        const json_t *id = created_id(adoption, key);
        adopt_parents(adoption, patch);
        json_object_set(updates, id ? json_string_value(id) : key, patch);
    }
    json_object_set_new(args, "update", updates);
}

bool creation_adopt_ids(json_t *args, const json_t *created)
{
    struct adoption adoption = {created};
    adopt_list(&adoption, args, "ids");
    adopt_member(&adoption, args, "anchor");
    adopt_parents(&adoption, json_object_get(args, "filter"));
    const char *key;
    json_t *entry;
    json_object_foreach(json_object_get(args, "create"), key, entry)
        adopt_parents(&adoption, entry);
    adopt_updates(&adoption, args);
    adopt_list(&adoption, args, "destroy");
    return !adoption.in_doubt;
}

void creation_learn(json_t *created, const json_t *response)
{
    const char *key;
    json_t *record;
    json_object_foreach(json_object_get(response, "created"), key, record)
        json_object_set(created, key, json_object_get(record, "id"));
}

void creation_doubt(json_t *created, const json_t *args)
{
    const char *key;
    json_t *entry;
    json_object_foreach(json_object_get(args, "create"), key, entry)
        json_object_set(created, key, json_null());
}

json_t *creation_report(json_t *created, json_t *given)
{
    json_t *report = json_copy(given);
    const char *key;
    json_t *id;
    json_object_foreach(created, key, id)
        if (!json_is_null(id))
            json_object_set(report, key, id);
    return report;
}
