/* The route table: the route of each method that has one, and the doors' own. */
#pragma once

#include "call/call.h"

/* Ends with a nameless route. */
const struct route *route_table(void);

/* The route for a path that is still percent-encoded. `id` gets its first {segment}. If only other
 * HTTP methods have that path, it returns NULL and lists them in `allowed`. */
const struct route *route_match(const char *verb, struct bytes path, struct bytes *id,
                                struct buffer *allowed);

/* NULL for a route that has a door of its own. */
const struct method *route_method(const struct route *route);
