/* The method table. */
#pragma once

#include "methods/call.h"

/* Ends with a nameless method. */
extern const struct method method_table[];

/* NULL if there is none. */
const struct method *method_find(const char *name);

/* The method for an `op` of /idempotency. For any other value, one that reports the issues. */
const struct method *method_for_op(const json_t *op);
