/* The REST door: a path, a query, headers and a body become one call. */
#pragma once

#include "api/rest/routes.h"

void rest_call(struct exchange *exchange, const struct method *method, enum body body);
void rest_idempotency(struct exchange *exchange);
void rest_metrics(struct exchange *exchange);

/* NULL after answering, if the query or body cannot be read. */
json_t *rest_read_arguments(struct exchange *exchange, enum body body, const struct method *method);

/* NULL after answering, if the body is no JSON. */
json_t *rest_read_body(struct exchange *exchange, const struct json_slices *slices);

/* The call that a body of /idempotency stands for. Takes the reference. */
struct call *rest_claim_call(struct exchange *exchange, json_t *body,
                             void (*done)(struct call *call));
