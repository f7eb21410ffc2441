#include "claims/fingerprint.h"

bool fingerprint_is_pointer(struct bytes pointer)
{
    auto_buffer token = {0};
    while (json_pointer_next(&pointer, &token))
        continue;
    return !pointer.size;
}

static void leave_out(json_t *args, struct bytes pointer)
{
    auto_buffer token = {0};
    json_t *parent = args;
    while (json_pointer_next(&pointer, &token) && pointer.size)
        parent = json_pointer_child(parent, buffer_bytes(&token));
    /* An element is blanked and not removed, so that other pointers into its array still fit. */
    if (json_is_array(parent))
        json_array_set(parent, json_pointer_index(buffer_bytes(&token)), json_null());
    else
        json_object_deln(parent, token.data, token.size);
}

bool fingerprint_text(struct buffer *out, json_t *args, const json_t *ignore)
{
    json_object_del(args, "idempotencyKey");
    json_object_del(args, "_traceContext");
    for (size_t i = 0; i < json_array_size(ignore); i++) {
        struct bytes pointer = json_text(json_array_get(ignore, i));
        if (!pointer.size)
            return json_write_canonical(out, json_null());
        leave_out(args, pointer);
    }
    return json_write_canonical(out, args);
}
