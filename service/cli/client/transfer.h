/* What `semel import` and `semel export` share: one long call of a route, from the command line to
 * the exit status. */
#pragma once

#include "cli/client/insist.h"
#include "cli/client/route_flags.h"

#define TRANSFER_NOTES "It calls SEMEL_URL with SEMEL_TOKEN, or else a running `semel dev`."

struct transfer {
    const struct transfer_plan *plan;
    struct route_options options;
    json_t *parameters;
    const char *file; /* The argument, if the command takes one. */
    struct remote *remote;
    struct remote_answer answer;
    struct insistence insistence;
    int status; /* The exit status, unless `perform` fails. */

    int64_t started_ms;
    int64_t shown_ms;
};

struct transfer_plan {
    const char *name; /* Of the command, and the path of its route. */
    struct route_flags flags;
    bool takes_file;
    char *(*perform)(struct transfer *transfer); /* Returns NULL, or a message. */
};

/* The command's `main`. */
int transfer_run(const struct transfer_plan *plan, int count, char **arguments);

/* Makes the call, for which the request needs only its upload or download, and shows its progress.
 * Returns NULL if Semel answered with a success, or else a message, which the caller frees. */
char *transfer_call(struct transfer *transfer, struct remote_request request);
