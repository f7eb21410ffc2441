#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void memory_exhausted(void)
{
    fputs("semel: out of memory or entropy\n", stderr);
    abort();
}

void *memory_new(size_t size)
{
    void *block = malloc(size ? size : 1);
    memory_require(block != NULL);
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    void *block = calloc(count ? count : 1, size);
    memory_require(block != NULL);
    return block;
}

void *memory_resize(void *block, size_t size)
{
    void *resized = realloc(block, size ? size : 1);
    memory_require(resized != NULL);
    return resized;
}

char *memory_text(const char *text, size_t size)
{
    char *copy = memory_new(size + 1);
    if (size)
        memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    memory_require(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    return text;
}

void memory_free_at(void *variable)
{
    free(*(void **)variable);
}
