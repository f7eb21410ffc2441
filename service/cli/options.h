/* The settings table: each setting is a flag and a SEMEL_* variable. */
#pragma once

#include "base/settings.h"

#include <stdio.h>

enum option_group {
    GROUP_STORAGE = 1 << 0,
    GROUP_SERVING = 1 << 1,
    GROUP_DEV = 1 << 2,
    GROUP_GC = 1 << 3,
    GROUP_RESEAL = 1 << 4,
    GROUP_TOKEN = 1 << 5,
};

struct invocation {
    struct settings settings;
    char **words; /* What is left of the arguments without the flags. Ends with NULL. */
    bool wants_help;
    bool wants_version;
};

/* A flag wins over its variable. Returns NULL, or a message that the caller frees. */
char *options_read(int count, char **arguments, struct invocation *out);

void options_describe(FILE *out, unsigned groups);
