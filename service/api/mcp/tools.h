/* The tools, each a description and a method of the method table. */
#pragma once

#include "call/call.h"

/* The array for tools/list. */
json_t *tools_describe(void);

/* The methods that only a tool reaches. Ends with a nameless one. */
const struct method *tools_methods(void);

/* NULL for an unknown tool. */
const struct method *tools_method(const json_t *name);

/* A method's outcome as a CallToolResult. With no room for that, the outcome turns "unavailable".
 */
json_t *tools_result(struct exchange *exchange, struct outcome *outcome);
