#include "jmap/reference.h"

#define INVALID_REFERENCE "invalidResultReference"

enum {
    REFERENCE_ARGUMENTS_LIMIT = 32
};

/* RFC 6901, with `*` to map over an array. Returns a new reference, or NULL. */
static json_t *evaluate(json_t *value, struct bytes path)
{
    if (!value || !path.size)
        return json_incref(value);
    auto_buffer token = {0};
    if (!json_pointer_next(&path, &token))
        return NULL;
    struct bytes source = json_verbatim_source(value);
    json_auto_t *parent = source.data ? json_read(source, NULL, NULL) : json_incref(value);
    if (!json_is_array(parent) || !bytes_equal(buffer_bytes(&token), bytes_from("*")))
        return evaluate(json_pointer_child(parent, buffer_bytes(&token)), path);

    json_auto_t *mapped = json_array();
    for (size_t i = 0; i < json_array_size(parent); i++) {
        json_auto_t *item = evaluate(json_array_get(parent, i), path);
        if (!item)
            return NULL;
        if (json_is_array(item))
            json_array_extend(mapped, item);
        else
            json_array_append(mapped, item);
    }
    return json_incref(mapped);
}

static json_t *follow(const json_t *reference, const json_t *responses)
{
    struct bytes path = json_get_bytes(reference, "path");
    for (size_t i = 0; path.data && i < json_array_size(responses); i++) {
        const json_t *response = json_array_get(responses, i);
        if (!json_equal(json_array_get(response, 2), json_object_get(reference, "resultOf")))
            continue;
        bool same_name =
            json_equal(json_array_get(response, 0), json_object_get(reference, "name"));
        return same_name ? evaluate(json_array_get(response, 1), path) : NULL;
    }
    return NULL;
}

/* The value goes through its text, which measures it, and gives the call a copy that it may change
 * and that is no deeper than a request may be. */
static const char *resolve_one(json_t *resolved, struct bytes name, const json_t *reference,
                               const json_t *responses, size_t *budget)
{
    json_auto_t *value = follow(reference, responses);
    if (!value)
        return INVALID_REFERENCE;
    auto_buffer text = {0};
    json_write(&text, value);
    if (text.size > *budget) {
        *budget = 0;
        return "requestTooLarge";
    }
    *budget -= text.size;
    json_t *copy = bytes_equal(name, bytes_from("result"))
                       ? json_verbatim(buffer_bytes(&text))
                       : json_read(buffer_bytes(&text), NULL, NULL);
    return json_object_setn_new_nocheck(resolved, name.data, name.size, copy) ? INVALID_REFERENCE
                                                                              : NULL;
}

const char *reference_resolve(json_t *args, const json_t *responses, size_t *budget)
{
    json_auto_t *resolved = json_object();
    const char *name;
    size_t size;
    json_t *value;
    json_object_keylen_foreach(args, name, size, value) {
        if (*name != '#') {
            json_object_setn_nocheck(resolved, name, size, value);
            continue;
        }
        /* A reference that yields little may still have cost a walk over a whole response. */
        if (json_object_size(resolved) > REFERENCE_ARGUMENTS_LIMIT)
            return "requestTooLarge";
        if (json_object_getn(args, name + 1, size - 1))
            return "invalidArguments";
        const char *error =
            resolve_one(resolved, (struct bytes){name + 1, size - 1}, value, responses, budget);
        if (error)
            return error;
    }
    json_object_clear(args);
    json_object_keylen_foreach(resolved, name, size, value)
        json_object_setn_nocheck(args, name, size, value);
    return NULL;
}

static json_t *created_id(const char *text, const json_t *created)
{
    return text && *text == '#' ? json_object_get(created, text + 1) : NULL;
}

static void adopt_medication(json_t *object, const json_t *created)
{
    json_t *id = created_id(json_get_text(object, "medicationId"), created);
    if (id)
        json_object_set(object, "medicationId", id);
}

static void adopt_list(json_t *ids, const json_t *created)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        json_t *id = created_id(json_text(json_array_get(ids, i)).data, created);
        if (id)
            json_array_set(ids, i, id);
    }
}

void reference_adopt_ids(json_t *args, const json_t *created)
{
    adopt_list(json_object_get(args, "ids"), created);
    adopt_list(json_object_get(args, "destroy"), created);
    adopt_medication(json_object_get(args, "filter"), created);
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(args, "create"), key, value)
        adopt_medication(value, created);
    if (!json_is_object(json_object_get(args, "update")))
        return;
    json_t *updates = json_object();
    json_object_foreach(json_object_get(args, "update"), key, value) {
        const json_t *id = created_id(key, created);
        adopt_medication(value, created);
        json_object_set(updates, id ? json_string_value(id) : key, value);
    }
    json_object_set_new(args, "update", updates);
}
