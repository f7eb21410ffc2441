/* The REST door: a path, a query, headers and a body become one call. */
#pragma once

#include "http/routes.h"

void rest_call(struct exchange *exchange, const struct route *route);
void rest_idempotency(struct exchange *exchange);
void rest_metrics(struct exchange *exchange);

/* Percent-decodes. NULL unless the result is UTF-8 without a NUL. The caller frees it. */
char *rest_decode(struct bytes encoded, bool plus_is_space);
