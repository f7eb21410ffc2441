/* What work will take of the budget, estimated from the size of what it starts with. */
#pragma once

#include <stddef.h>

/* A body or a stored row, once it is parsed, copied, sealed or opened, and sent on. */
static inline size_t cost_of_bytes(size_t bytes)
{
    return 4 * bytes;
}

/* What jansson spends on values, beside their text. */
static inline size_t cost_of_values(size_t values)
{
    return 128 * values;
}

/* A claim's result in a batch: opened, in its own answer, and in the batch's. */
static inline size_t cost_of_result(size_t bytes)
{
    return 3 * bytes;
}

/* The data of an MCP tool's answer, which is sent both as JSON and as escaped text. */
static inline size_t cost_of_tool_data(size_t bytes)
{
    return 6 * bytes;
}
