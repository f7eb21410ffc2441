/* The rows of the method and route tables for whoever runs the service. */
#pragma once

#include "call/method.h"

/* Each ends with a nameless row. */
extern const struct method operations_methods[];
extern const struct route operations_routes[];
