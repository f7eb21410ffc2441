#include "api/openapi/text.h"

#include <stdio.h>

enum {
    COLUMNS = 100,
    INDENT = 2,
};

json_t *openapi_literal(const char *text)
{
    if (!text)
        return NULL;
    auto_free char *quoted = memory_text(text, strlen(text));
    for (char *at = quoted; (at = strchr(at, '\''));)
        *at = '"';
    json_t *value = json_read(bytes_from(quoted), NULL, NULL);
    if (!value) {
        fprintf(stderr, "semel: a table holds malformed JSON: %s\n", text);
        abort();
    }
    return value;
}

static void print_value(struct buffer *out, const json_t *value, int indent, size_t line_start);

static size_t start_line(struct buffer *out, int indent)
{
    size_t start = out->size + 1;
    buffer_format(out, "\n%*s", indent, "");
    return start;
}

/* With a negative indent, all on one line. */
static void print_members(struct buffer *out, const json_t *value, int indent)
{
    bool is_object = json_is_object(value);
    size_t count = is_object ? json_object_size(value) : json_array_size(value);
    int inner = indent < 0 ? indent : indent + INDENT;
    void *member = json_object_iter((json_t *)value);
    buffer_char(out, is_object ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        buffer_text(out, !i ? "" : indent < 0 ? ", " : ",");
        size_t line_start = indent < 0 ? 0 : start_line(out, inner);
        if (is_object) {
            json_write_string(out, bytes_from(json_object_iter_key(member)));
            buffer_text(out, ": ");
        }
        print_value(out, is_object ? json_object_iter_value(member) : json_array_get(value, i),
                    inner, line_start);
        member = json_object_iter_next((json_t *)value, member);
    }
    if (indent >= 0 && count)
        start_line(out, indent);
    buffer_char(out, is_object ? '}' : ']');
}

static void print_value(struct buffer *out, const json_t *value, int indent, size_t line_start)
{
    if (!json_is_object(value) && !json_is_array(value)) {
        json_write(out, value);
        return;
    }
    size_t start = out->size;
    print_members(out, value, -1);
    if (indent < 0 || out->size - line_start < COLUMNS)
        return;
    buffer_truncate(out, start);
    print_members(out, value, indent);
}

void openapi_print(struct buffer *out, const json_t *document)
{
    print_members(out, document, 0);
    buffer_char(out, '\n');
}
