#include "base/buffer.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    FIRST_CAPACITY = 256
};

bool bytes_equal(struct bytes left, struct bytes right)
{
    return left.size == right.size && (!left.size || !memcmp(left.data, right.data, left.size));
}

bool bytes_starts_with(struct bytes text, const char *prefix)
{
    size_t size = strlen(prefix);
    return text.size >= size && !memcmp(text.data, prefix, size);
}

void buffer_grow(struct buffer *buffer, size_t needed)
{
    size_t doubled = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;
    buffer->capacity = needed > doubled ? needed : doubled;
    buffer->data = memory_resize(buffer->data, buffer->capacity);
}

void buffer_integer(struct buffer *buffer, int64_t value)
{
    char digits[24];
    size_t start = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0)
        digits[--start] = '-';
    buffer_add(buffer, (struct bytes){digits + start, sizeof digits - start});
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    auto_free char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    memory_require(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    buffer_text(buffer, text);
}

void buffer_framed(struct buffer *buffer, struct bytes bytes)
{
    uint32_t size = htobe32((uint32_t)bytes.size);
    buffer_add(buffer, BYTES_OF(size));
    buffer_add(buffer, bytes);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
