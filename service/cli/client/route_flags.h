/* A command's flags, made from the field table of the route that it calls: `timeZone` becomes
 * --time-zone. */
#pragma once

#include "base/form.h"
#include "cli/flags.h"

/* What such a command takes beside the route's parameters. */
struct route_options {
    const char *actor;
    const char *data_dir;
    int64_t timeout_ms;
    const char *output;
    const char *charset;
    bool json;
};

struct route_flags {
    const struct form *form;
    struct flag_table
        own; /* Into a `struct route_options`. --actor and the like come by themselves. */
};

/* Fills the options, and gives the parameters as a new object that fits the form. Returns NULL, or
 * a message that the caller frees. */
char *route_flags_read(const struct route_flags *flags, int count, char **arguments,
                       struct route_options *options, json_t **parameters, struct flag_rest *rest);
void route_flags_describe(FILE *out, const struct route_flags *flags);

/* Adds the parameters to a target's query. */
void route_flags_add_query(struct buffer *target, json_t *parameters);

/* The flag for a parameter or header, with its dashes, or NULL. The caller frees it. */
char *route_flags_name(const struct route_flags *flags, const char *path);

/* Adds one issue, safe for a terminal, and under its flag if `flags` is given and has one. */
void route_flags_add_issue(struct buffer *out, const struct route_flags *flags,
                           const json_t *issue);
