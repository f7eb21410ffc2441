#include "api/jmap/metadata.h"

#include "base/collections.h"

#define METADATA "metadata"

enum {
    PATHS_LIMIT = 100
};

/* Opens one level at a time, so that all else keeps its spelling. NULL if the pointer leads through
 * anything but an object. */
static json_t *with_member(const json_t *object, struct bytes pointer, json_t *value)
{
    static const struct json_slices members = {1, .all_names = true};
    json_auto_t *opened = json_read(json_verbatim_source(object), &members, NULL);
    auto_buffer name = {0};
    if (!json_is_object(opened) || !json_pointer_next(&pointer, &name))
        return NULL;
    json_auto_t *member =
        pointer.size ? with_member(json_object_getn(opened, name.data, name.size), pointer, value)
                     : json_incref(value);
    if (!member)
        return NULL;
    if (json_is_null(member))
        json_object_deln(opened, name.data, name.size);
    else
        json_object_setn(opened, name.data, name.size, member);
    auto_buffer text = {0};
    json_write(&text, opened);
    return json_verbatim(buffer_bytes(&text));
}

static bool leads_through_another(const struct list *paths, const char *path)
{
    for (size_t i = 0; i < paths->count; i++) {
        size_t size = strlen(paths->items[i]);
        if (!strncmp(path, paths->items[i], size) && path[size] == '/')
            return true;
    }
    return false;
}

void metadata_expand_paths(json_t *patch, json_t *current)
{
    CLEANUP(list_free) struct list paths = {0};
    const char *path;
    size_t size;
    json_t *value;
    json_object_keylen_foreach(patch, path, size, value)
        if (strlen(path) == size && bytes_starts_with(bytes_from(path), METADATA "/"))
            list_add(&paths, (void *)path);
    if (!paths.count || paths.count > PATHS_LIMIT || json_has(patch, METADATA))
        return;
    json_auto_t *metadata = json_incref(current);
    for (size_t i = 0; i < paths.count; i++) {
        path = paths.items[i];
        json_auto_t *before = metadata;
        metadata =
            with_member(before, bytes_from(path + strlen(METADATA)), json_object_get(patch, path));
        if (!metadata || leads_through_another(&paths, path))
            return;
    }
    for (size_t i = 0; i < paths.count; i++)
        json_object_del(patch, paths.items[i]);
    json_object_set(patch, METADATA, metadata);
}
