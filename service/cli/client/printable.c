#include "cli/client/printable.h"

#include <utf8proc.h>

/* Takes the first character off the text. A byte that starts none gives -1. */
static int32_t take_character(struct bytes *text, struct bytes *taken)
{
    int32_t point;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)text->data, (utf8proc_ssize_t)text->size, &point);
    *taken = (struct bytes){text->data, size > 0 ? (size_t)size : 1};
    *text = (struct bytes){text->data + taken->size, text->size - taken->size};
    return size > 0 ? point : -1;
}

static void add_character(struct buffer *out, int32_t point, struct bytes source)
{
    utf8proc_category_t category = utf8proc_category(point);
    if (point < 0)
        buffer_format(out, "\\x%02x", (unsigned char)*source.data);
    else if (category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_CF &&
             category != UTF8PROC_CATEGORY_ZL && category != UTF8PROC_CATEGORY_ZP)
        buffer_add(out, source);
    else if (point <= 0xffff)
        buffer_format(out, "\\u%04x", (unsigned)point);
    else
        buffer_format(out, "\\u%04x\\u%04x", 0xd800 + (((unsigned)point - 0x10000) >> 10),
                      0xdc00 + ((unsigned)point & 0x3ff));
}

void printable_text(struct buffer *out, struct bytes text)
{
    buffer_text(out, "");
    for (struct bytes taken; text.size;) {
        int32_t point = take_character(&text, &taken);
        if (point == '\\')
            buffer_text(out, "\\\\");
        else
            add_character(out, point, taken);
    }
}

void printable_json(struct buffer *out, const json_t *value)
{
    auto_buffer source = {0};
    json_write(&source, value);
    for (struct bytes text = buffer_bytes(&source), taken; text.size;) {
        int32_t point = take_character(&text, &taken);
        /* In JSON these stand only between tokens, as a verbatim value's layout. */
        if (point != '\n' && point != '\r' && point != '\t')
            add_character(out, point, taken);
    }
}

size_t printable_width(struct bytes text)
{
    size_t width = 0;
    for (struct bytes taken; text.size;)
        width += (size_t)utf8proc_charwidth(take_character(&text, &taken));
    return width;
}
