/* The `traceparent` header of W3C Trace Context. */
#pragma once

#include <stdbool.h>

struct trace_id {
    char text[33];
};

/* False for a header that is NULL or not valid, which is to be ignored. */
bool trace_read(const char *traceparent, struct trace_id *out);
