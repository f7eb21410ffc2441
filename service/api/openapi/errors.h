/* Semel's error envelope in the API description. Each function returns a new reference. */
#pragma once

#include "base/json.h"
#include "base/problem.h"

json_t *errors_schema(json_t *components);
json_t *errors_example(const struct problem *problem);

/* The responses for any 4xx, and for any 5xx. */
json_t *errors_refused(json_t *components);
json_t *errors_fault(json_t *components);
