/* The statements in sql/, as the build embeds them. */
#pragma once

struct query {
    int index; /* Negative for a statement that is never prepared. */
    const char *name;
    const char *text;
};

struct migration_step {
    int version;
    struct query statement;
};
