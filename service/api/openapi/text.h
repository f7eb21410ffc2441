/* JSON as it stands in the tables, and as it is printed for people. */
#pragma once

#include "base/json.h"

/* Reads JSON in which ' stands for ". NULL for NULL. A table that holds anything else is a bug,
 * which ends the process. */
json_t *openapi_literal(const char *text);

/* Indents what does not fit into a line, and keeps members in their order. */
void openapi_print(struct buffer *out, const json_t *document);
