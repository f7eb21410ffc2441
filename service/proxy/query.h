/* A target in the form in which it is compared. */
#pragma once

#include "base/buffer.h"

/* Adds the path, and then the query's parameters, unescaped and in the order of their names. Those
 * of one name keep their order. */
void query_write_sorted(struct buffer *out, const char *target);
