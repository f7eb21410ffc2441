/* Byte strings: a borrowed view, and a growing buffer that owns its bytes. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes. A NULL `data` means absent, which is not the same as empty. */
struct bytes {
    const char *data;
    size_t size;
};

#define NO_BYTES ((struct bytes){NULL, 0})
#define BYTES_OF(object) ((struct bytes){(const char *)&(object), sizeof(object)})

static inline struct bytes bytes_from(const char *text)
{
    return (struct bytes){text, text ? strlen(text) : 0};
}

bool bytes_equal(struct bytes left, struct bytes right);
bool bytes_starts_with(struct bytes text, const char *prefix);

/* Zero-initialised is empty. Once written to, `data` is followed by a NUL. */
struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

#define auto_buffer CLEANUP(buffer_free) struct buffer

void buffer_grow(struct buffer *buffer, size_t needed);

/* Grows the buffer by `size` bytes and returns them for the caller to fill. */
static inline char *buffer_extend(struct buffer *buffer, size_t size)
{
    if (!buffer->data || buffer->size + size >= buffer->capacity)
        buffer_grow(buffer, buffer->size + size + 1);
    char *added = buffer->data + buffer->size;
    buffer->size += size;
    added[size] = '\0';
    return added;
}

static inline void buffer_add(struct buffer *buffer, struct bytes bytes)
{
    char *added = buffer_extend(buffer, bytes.size);
    if (bytes.size)
        memcpy(added, bytes.data, bytes.size);
}

void buffer_integer(struct buffer *buffer, int64_t value);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF(2);

/* Adds the bytes behind their length, so that ("ab", "c") and ("a", "bc") stay apart. */
void buffer_framed(struct buffer *buffer, struct bytes bytes);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

static inline void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, bytes_from(text));
}

static inline void buffer_char(struct buffer *buffer, char character)
{
    *buffer_extend(buffer, 1) = character;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}
