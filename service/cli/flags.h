/* Reads and describes a command line from a table of flags. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum flag_type {
    FLAG_TEXT,    /* A `const char *`, which borrows from the arguments or the environment. */
    FLAG_INTEGER, /* An `int64_t`. */
    FLAG_SWITCH,  /* A `bool`. */
};

struct flag {
    const char *name;
    unsigned group; /* Bits, by which help chooses the flags of one command. */
    enum flag_type type;
    size_t offset; /* Of its value, in the struct that is filled. */
    const char *fallback;
    int64_t min, max;
    const char *help;
};

struct flag_table {
    const struct flag *list;
    size_t count;
    unsigned variables; /* The groups whose flags are also SEMEL_* variables. */
};

struct flag_rest {
    char **words; /* What is left of the arguments without the flags. Ends with NULL. */
    bool wants_help;
    bool wants_version; /* Never set if the table has a --version of its own. */
};

/* Takes only the flags of `groups`, and skips the first argument. A flag wins over its variable.
 * Returns NULL, or a message that the caller frees. */
char *flags_read(const struct flag_table *table, unsigned groups, int count, char **arguments,
                 void *values, struct flag_rest *rest);

/* The same for flags that end at `--`, after which comes a command. That may be empty. */
char *flags_read_before_command(const struct flag_table *table, unsigned groups, int count,
                                char **arguments, void *values, struct flag_rest *rest,
                                char ***command);

void flags_describe(FILE *out, const struct flag_table *table, unsigned groups);
