/* Allocation that cannot fail, and small helpers for arrays and scoped cleanup.
 *
 * Running out of memory ends the process: nothing has been acknowledged that is not committed, so
 * a restart is safe, while a half-built answer is not. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Frees the pointer when its variable leaves scope. */
#define auto_free CLEANUP(memory_free_at)

void *memory_new(size_t size) __attribute__((returns_nonnull));
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t size) __attribute__((returns_nonnull));
char *memory_text(const char *text, size_t size) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) PRINTF(1) __attribute__((returns_nonnull));

/* Ends the process unless a call that fails only for want of memory or entropy succeeded. */
#define memory_require(succeeded) ((succeeded) ? (void)0 : memory_exhausted())
_Noreturn void memory_exhausted(void);

void memory_free_at(void *variable);
