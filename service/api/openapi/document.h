/* The API description, generated from the route, method and field tables. */
#pragma once

#include "call/route.h"

/* The OpenAPI 3.1 document for a list of routes that ends with a nameless one. The same tables give
 * the same text. The caller frees it. */
char *openapi_text(const struct route *routes);
