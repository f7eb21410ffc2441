#include "proxy/lines.h"

#include <strings.h>

enum {
    CONNECTION_LIMIT = 1024
};

static bool is_hop_by_hop(const char *name)
{
    static const char *const names[] = {
        "connection",          "content-length",   "keep-alive", "proxy-authenticate",
        "proxy-authorization", "proxy-connection", "te",         "trailer",
        "transfer-encoding",   "upgrade"};
    for (size_t i = 0; i < COUNT(names); i++)
        if ((*name | ' ') == *names[i] && !strcasecmp(name, names[i]))
            return true;
    return false;
}

/* libcurl would send a line break as it is. */
static bool is_value(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '\r' || text.data[i] == '\n' || !text.data[i])
            return false;
    return true;
}

bool lines_next(const struct lines *lines, struct line *line)
{
    const char *name = line->value ? strchr(line->value, '\0') + 1 : lines->text.data;
    if (!lines->count || name == lines->text.data + lines->text.size)
        return false;
    *line = (struct line){name, strchr(name, '\0') + 1};
    return true;
}

bool line_is(const struct line *line, const char *name)
{
    return (*line->name | ' ') == (*name | ' ') && !strcasecmp(line->name, name);
}

bool lines_add(struct lines *lines, struct bytes name, struct bytes value)
{
    if (!header_is_token(name) || !is_value(value))
        return false;
    buffer_add(&lines->text, name);
    buffer_char(&lines->text, '\0');
    buffer_add(&lines->text, header_trim(value));
    buffer_char(&lines->text, '\0');
    lines->count++;
    return true;
}

void lines_add_text(struct lines *lines, const char *name, const char *value)
{
    lines_add(lines, bytes_from(name), bytes_from(value));
}

bool lines_continue(struct lines *lines, struct bytes value)
{
    if (!lines->count || !is_value(value))
        return false;
    value = header_trim(value);
    buffer_truncate(&lines->text, lines->text.size - 1);
    if (value.size && lines->text.data[lines->text.size - 1])
        buffer_char(&lines->text, ' ');
    buffer_add(&lines->text, value);
    buffer_char(&lines->text, '\0');
    return true;
}

bool lines_are_within_limits(const struct lines *lines)
{
    return lines->count <= LINES_LIMIT && lines->text.size + 2 * lines->count <= HEAD_LIMIT;
}

const char *lines_get(const struct lines *lines, const char *name)
{
    for (struct line line = {0}; lines_next(lines, &line);)
        if (line_is(&line, name))
            return line.value;
    return NULL;
}

size_t lines_count(const struct lines *lines, const char *name)
{
    size_t count = 0;
    for (struct line line = {0}; lines_next(lines, &line);)
        count += line_is(&line, name);
    return count;
}

struct bytes lines_media_type(const struct lines *lines)
{
    const char *type = lines_get(lines, "Content-Type");
    return type ? (struct bytes){type, strcspn(type, "; \t")} : NO_BYTES;
}

bool lines_have_json_type(const struct lines *lines)
{
    struct bytes type = lines_media_type(lines);
    size_t size = strlen("+json");
    if (type.size <= size)
        return false;
    const struct bytes end = {type.data + type.size - size, size};
    return header_is(end, "+json") || header_is(end, "/json");
}

static void drop(struct lines *lines, const char *names, bool hop_by_hop_too)
{
    struct lines kept = {0};
    for (struct line line = {0}; lines_next(lines, &line);) {
        if (!(hop_by_hop_too && is_hop_by_hop(line.name)) && !header_has_item(names, line.name)) {
            const char *end = strchr(line.value, '\0') + 1;
            buffer_add(&kept.text, (struct bytes){line.name, (size_t)(end - line.name)});
            kept.count++;
        }
    }
    lines_free(lines);
    *lines = kept;
}

void lines_remove(struct lines *lines, const char *names)
{
    drop(lines, names, false);
}

bool lines_keep_end_to_end(struct lines *lines)
{
    auto_buffer dropped = {0};
    for (struct line line = {0}; lines_next(lines, &line);) {
        if (line_is(&line, "Connection")) {
            buffer_char(&dropped, ',');
            buffer_text(&dropped, line.value);
        }
    }
    /* Each line is compared with each item. */
    bool fits = dropped.size <= 1 + CONNECTION_LIMIT;
    if (!fits)
        buffer_truncate(&dropped, 1 + CONNECTION_LIMIT);
    drop(lines, dropped.data, true);
    return fits;
}

void lines_free(struct lines *lines)
{
    buffer_free(&lines->text);
    lines->count = 0;
}
