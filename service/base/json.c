#include "base/json.h"

#include "base/instant.h"
#include "base/json_walk.h"

/* No UTF-8 text starts with this byte, so no parsed string can pass for a verbatim value. */
#define VERBATIM_MARK '\xff'

json_t *json_verbatim(struct bytes source)
{
    auto_buffer marked = {0};
    buffer_char(&marked, VERBATIM_MARK);
    buffer_add(&marked, source);
    return json_stringn_nocheck(marked.data, marked.size);
}

struct bytes json_verbatim_source(const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text || *text != VERBATIM_MARK)
        return NO_BYTES;
    return (struct bytes){text + 1, json_string_length(value) - 1};
}

json_t *json_as_number(json_t *value)
{
    if (json_is_number(value))
        return json_incref(value);
    struct bytes source = json_verbatim_source(value);
    json_auto_t *number = source.data ? json_real(strtod(source.data, NULL)) : NULL;
    auto_buffer written = {0};
    json_write(&written, number);
    return bytes_equal(source, buffer_bytes(&written)) ? json_incref(number) : NULL;
}

struct bytes json_text(const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text || *text == VERBATIM_MARK)
        return NO_BYTES;
    return (struct bytes){text, json_string_length(value)};
}

json_t *json_from_bytes(struct bytes text)
{
    return json_stringn(text.data, text.size);
}

json_t *json_instant(int64_t instant)
{
    return json_string_nocheck(instant_format(instant).text);
}

struct bytes json_get_bytes(const json_t *object, const char *name)
{
    return json_text(json_object_get(object, name));
}

const char *json_get_text(const json_t *object, const char *name)
{
    return json_get_bytes(object, name).data;
}

int64_t json_get_integer(const json_t *object, const char *name, int64_t fallback)
{
    const json_t *value = json_object_get(object, name);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

int64_t json_get_instant(const json_t *object, const char *name, int64_t fallback)
{
    int64_t instant = fallback;
    instant_parse(json_get_bytes(object, name), &instant);
    return instant;
}

bool json_get_flag(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

bool json_has(const json_t *object, const char *name)
{
    return json_object_get(object, name) != NULL;
}

bool json_text_is(const json_t *value, const char *text)
{
    return json_is_string(value) && bytes_equal(json_text(value), bytes_from(text));
}

void json_copy_member(json_t *to, const json_t *from, const char *name)
{
    json_t *value = json_object_get(from, name);
    if (value)
        json_object_set_nocheck(to, name, value);
}

void json_set_aside(json_t *object, const char *name, json_t *value)
{
    auto_free char *key = memory_format("%c%s", VERBATIM_MARK, name);
    json_object_set_new_nocheck(object, key, value);
}

json_t *json_get_aside(const json_t *object, const char *name)
{
    json_t *source = (json_t *)object;
    for (void *at = json_object_iter(source); at; at = json_object_iter_next(source, at))
        if (json_is_aside(json_object_iter_key(at)) && !strcmp(json_object_iter_key(at) + 1, name))
            return json_object_iter_value(at);
    return NULL;
}

bool json_is_aside(const char *key)
{
    return *key == VERBATIM_MARK;
}

int json_compact(struct buffer *out, struct bytes text)
{
    int depth = 0;
    int deepest = 0;
    for (struct bytes token; (token = json_next_token(&text)).data;) {
        buffer_add(out, token);
        depth += json_token_nesting(token);
        if (depth > deepest)
            deepest = depth;
    }
    return deepest;
}

bool json_pointer_next(struct bytes *pointer, struct buffer *token)
{
    if (!pointer->size || *pointer->data != '/')
        return false;
    buffer_truncate(token, 0);
    buffer_extend(token, 0);
    size_t at = 1;
    for (; at < pointer->size && pointer->data[at] != '/'; at++) {
        char character = pointer->data[at];
        if (character == '~') {
            if (++at == pointer->size || (pointer->data[at] != '0' && pointer->data[at] != '1'))
                return false;
            character = pointer->data[at] == '0' ? '~' : '/';
        }
        buffer_char(token, character);
    }
    *pointer = (struct bytes){pointer->data + at, pointer->size - at};
    return true;
}

size_t json_pointer_index(struct bytes token)
{
    if (!token.size || token.size > 9 || (token.size > 1 && *token.data == '0'))
        return SIZE_MAX;
    size_t index = 0;
    for (size_t i = 0; i < token.size; i++) {
        if (token.data[i] < '0' || token.data[i] > '9')
            return SIZE_MAX;
        index = index * 10 + (size_t)(token.data[i] - '0');
    }
    return index;
}

json_t *json_pointer_child(const json_t *parent, struct bytes token)
{
    if (json_is_array(parent))
        return json_array_get(parent, json_pointer_index(token));
    return json_object_getn(parent, token.data, token.size);
}
