/* The parts of one operation of the API description. */
#pragma once

#include "call/method.h"

struct operation {
    json_t *components; /* Of the document, which each part adds to. */
    const struct route *route;
    /* The methods that the route reaches: none, one, or one for each `op`. They share a scope. */
    const struct method **methods;
    size_t method_count;
};

/* The first method, or NULL. */
static inline const struct method *operation_method(const struct operation *operation)
{
    return operation->method_count ? operation->methods[0] : NULL;
}

/* The `op` that chooses the method among those of its route. */
static inline const char *operation_op(const struct method *method)
{
    return strchr(method->name, '.') + 1;
}

/* Each returns a new reference, or NULL if the operation has none. */
json_t *operation_parameters(const struct operation *operation);
json_t *operation_request(const struct operation *operation);
json_t *operation_responses(const struct operation *operation);
