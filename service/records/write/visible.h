/* What a token without `read` may see of a write's answer: the fields that the method's answer form
 * marks `without_read`, and nothing else. */
#pragma once

#include "call/method.h"
#include "call/outcome.h"

/* Cuts the outcome down in place, be it a success, a failure or a replay. */
void visible_restrict(const struct method *method, struct outcome *outcome);

/* The same for the result of one entry of a batch, before it becomes text. */
void visible_restrict_entry(const struct method *method, json_t *result);
