/* The method table: the rows that each folder's methods.c gives. */
#pragma once

#include "call/method.h"

/* Ends with a nameless method. JMAP's own methods are in api/jmap/types.c, MCP's in
 * api/mcp/tools.c, and the event source's in api/push/events.c. */
const struct method *method_table(void);

/* NULL if there is none. */
const struct method *method_find(const char *name);

/* The method for an `op` of /idempotency. For any other value, one that reports the issues. */
const struct method *method_for_op(const json_t *op);
