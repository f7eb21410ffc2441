#include "api/jmap/reference.h"

#include "api/jmap/jmap.h"
#include "base/json_walk.h"
#include "workers/cost.h"

#define INVALID_REFERENCE "invalidResultReference"

enum {
    REFERENCE_ARGUMENTS_LIMIT = 32
};

struct resolution {
    struct responses *responses;
    bool stores;
    bool lacks_room;
};

static size_t parsed_size(struct bytes text)
{
    return text.size + cost_of_values(1 + json_count_values(text));
}

static bool reserve(struct resolution *resolution, size_t bytes)
{
    resolution->lacks_room |= !exchange_reserve(resolution->responses->exchange, bytes);
    return !resolution->lacks_room;
}

/* For a tree that is dropped before the call starts, so the largest one's room serves them all. */
static json_t *parse_briefly(struct resolution *resolution, struct bytes text)
{
    size_t *scratch = &resolution->responses->scratch;
    size_t size = parsed_size(text);
    if (size > *scratch) {
        if (!reserve(resolution, size - *scratch))
            return NULL;
        *scratch = size;
    }
    return json_read(text, &json_record_slices, NULL);
}

/* RFC 6901, with `*` to map over an array. Returns a new reference, or NULL. */
static json_t *evaluate(struct resolution *resolution, json_t *value, struct bytes path)
{
    if (!value || !path.size)
        return json_incref(value);
    auto_buffer token = {0};
    if (!json_pointer_next(&path, &token))
        return NULL;
    struct bytes source = json_verbatim_source(value);
    json_auto_t *parent = source.data ? parse_briefly(resolution, source) : json_incref(value);
    if (!json_is_array(parent) || !bytes_equal(buffer_bytes(&token), bytes_from("*")))
        return evaluate(resolution, json_pointer_child(parent, buffer_bytes(&token)), path);

    json_auto_t *mapped = json_array();
    for (size_t i = 0; i < json_array_size(parent); i++) {
        json_auto_t *item = evaluate(resolution, json_array_get(parent, i), path);
        if (!item)
            return NULL;
        if (json_is_array(item))
            json_array_extend(mapped, item);
        else
            json_array_append(mapped, item);
    }
    return json_incref(mapped);
}

static json_t *follow(struct resolution *resolution, const json_t *reference)
{
    const json_t *responses = resolution->responses->list;
    struct bytes path = json_get_bytes(reference, "path");
    for (size_t i = 0; path.data && i < json_array_size(responses); i++) {
        const json_t *response = json_array_get(responses, i);
        if (!json_equal(json_array_get(response, 2), json_object_get(reference, "resultOf")))
            continue;
        bool same_name =
            json_equal(json_array_get(response, 0), json_object_get(reference, "name"));
        return same_name ? evaluate(resolution, json_array_get(response, 1), path) : NULL;
    }
    return NULL;
}

/* A copy that the call may change. A result, a checkpoint and metadata keep their bytes. */
static json_t *copy_of(struct resolution *resolution, struct bytes name, struct bytes text)
{
    static const struct json_slices records = {.metadata = true, .metadata_depth = 2};
    bool has_records =
        bytes_equal(name, bytes_from("create")) || bytes_equal(name, bytes_from("update"));
    bool is_result = bytes_equal(name, bytes_from("result"));
    bool is_checkpoint =
        bytes_equal(name, bytes_from("checkpoint")) && !bytes_equal(text, bytes_from("null"));
    if (!is_result && !is_checkpoint)
        return reserve(resolution, parsed_size(text))
                   ? json_read(text, has_records ? &records : NULL, NULL)
                   : NULL;
    if (resolution->stores || is_checkpoint) {
        json_auto_t *within_depth = parse_briefly(resolution, text);
        if (!within_depth)
            return NULL;
    }
    return reserve(resolution, text.size) ? json_verbatim(text) : NULL;
}

/* The value goes through its text, which measures it. */
static const char *resolve_one(struct resolution *resolution, json_t *resolved, struct bytes name,
                               const json_t *reference)
{
    size_t *allowance = &resolution->responses->allowance;
    auto_buffer text = {0};
    json_t *value = follow(resolution, reference);
    if (value)
        json_write(&text, value);
    json_decref(value);
    if (text.size > *allowance) {
        *allowance = 0;
        return JMAP_TOO_LARGE;
    }
    *allowance -= text.size;
    json_t *copy = text.size ? copy_of(resolution, name, buffer_bytes(&text)) : NULL;
    if (!copy)
        return resolution->lacks_room ? JMAP_UNAVAILABLE : INVALID_REFERENCE;
    json_object_setn_new_nocheck(resolved, name.data, name.size, copy);
    return NULL;
}

const char *reference_resolve(json_t *args, struct responses *responses, bool stores)
{
    struct resolution resolution = {responses, stores};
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
            return JMAP_TOO_LARGE;
        if (json_object_getn(args, name + 1, size - 1))
            return "invalidArguments";
        const char *error =
            resolve_one(&resolution, resolved, (struct bytes){name + 1, size - 1}, value);
        if (error)
            return error;
    }
    json_object_clear(args);
    json_object_keylen_foreach(resolved, name, size, value)
        json_object_setn_nocheck(args, name, size, value);
    return NULL;
}
