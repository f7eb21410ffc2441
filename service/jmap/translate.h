/* Outcomes in JMAP's words. */
#pragma once

#include "methods/outcome.h"

/* The arguments of an "error" response. */
json_t *translate_error(const struct outcome *outcome);

/* The response of a /set, from the data of the set method. Adds each new id to `created_ids`. */
json_t *translate_set(const json_t *data, json_t *created_ids);
