/* The form in which a call's arguments are compared. */
#pragma once

#include "base/json.h"

/* Writes the RFC 8785 form of `args`, after taking out of them, in place, the top-level
 * `idempotencyKey` and `_traceContext` and whatever the JSON Pointers in `ignore` name. False if
 * what remains holds a number or string that has no such form. */
bool fingerprint_text(struct buffer *out, json_t *args, const json_t *ignore);

bool fingerprint_is_pointer(struct bytes pointer);
