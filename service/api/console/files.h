/* The console's pages, modules and styles, as scripts/embed-console writes them. */
#pragma once

#include <stddef.h>

struct console_file {
    const char *name; /* Its path below service/api/console. */
    size_t size;
    const unsigned char *content;
};

/* Ends with a nameless file. */
extern const struct console_file console_files[];
