#include "base/text.h"

#include <utf8proc.h>

static bool is_space(int32_t point)
{
    if (point < 0x80)
        return point == ' ' || (point >= '\t' && point <= '\r');
    return point == 0x85 || point == 0xa0 || point == 0x1680 || point == 0x180e ||
           (point >= 0x2000 && point <= 0x200f) || point == 0x2028 || point == 0x2029 ||
           point == 0x202f || point == 0x205f || point == 0x2060 || point == 0x3000 ||
           point == 0xfeff;
}

/* Returns the code point at `*at`, or -1 for a byte that starts none, and steps past it. */
static int32_t next_point(struct bytes text, size_t *at)
{
    int32_t point = (uint8_t)text.data[*at];
    utf8proc_ssize_t size = 1;
    if (point >= 0x80)
        size =
            utf8proc_iterate((const uint8_t *)text.data + *at, (ssize_t)(text.size - *at), &point);
    *at += size > 0 ? (size_t)size : 1;
    return size > 0 ? point : -1;
}

struct bytes text_trim(struct bytes text)
{
    size_t first = 0;
    size_t end = 0;
    for (size_t at = 0; at < text.size;) {
        size_t start = at;
        if (is_space(next_point(text, &at)))
            continue;
        if (!end)
            first = start;
        end = at;
    }
    return (struct bytes){text.data ? text.data + first : NULL, end - first};
}

static bool is_control(int32_t point)
{
    return point < 0x20 || (point >= 0x7f && point <= 0x9f);
}

bool text_has_control(struct bytes text)
{
    for (size_t at = 0; at < text.size;)
        if (is_control(next_point(text, &at)))
            return true;
    return false;
}

bool text_is_utf8(struct bytes text)
{
    for (size_t at = 0; at < text.size;)
        if (next_point(text, &at) < 0)
            return false;
    return true;
}

char *text_fold(struct bytes text)
{
    auto_free uint8_t *mapped = NULL;
    utf8proc_ssize_t size = utf8proc_map((const uint8_t *)text.data, (ssize_t)text.size, &mapped,
                                         UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                             UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    struct bytes folded = size < 0 ? text : (struct bytes){(char *)mapped, (size_t)size};
    struct buffer out = {0};
    buffer_extend(&out, 0);
    for (size_t at = 0; at < folded.size;) {
        size_t start = at;
        if (!is_space(next_point(folded, &at)))
            buffer_add(&out, (struct bytes){folded.data + start, at - start});
    }
    return out.data;
}

void text_add_line(struct buffer *out, struct bytes text, size_t limit)
{
    size_t end = out->size + limit;
    bool follows_control = false;
    text = text_trim(text);
    for (size_t at = 0; at < text.size;) {
        size_t start = at;
        bool was_control = is_control(next_point(text, &at));
        struct bytes shown = was_control ? bytes_from(follows_control ? "" : " ")
                                         : (struct bytes){text.data + start, at - start};
        if (out->size + shown.size > end)
            return;
        buffer_add(out, shown);
        follows_control = was_control;
    }
}
