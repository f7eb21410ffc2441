/* Serves the console's files. They hold no data and need no token: the page calls the public API.
 */
#pragma once

#include "call/route.h"

struct console_header {
    const char *name;
    const char *value;
};

/* Ends with a nameless route. They are no part of the API, nor of its description. */
extern const struct route console_routes[];

/* What an answer on that route has beyond the usual headers, up to a nameless one. That is nothing
 * for any route but the console's, and for NULL. */
const struct console_header *console_headers(const struct route *route);
