/* Result references: the arguments that a call takes from earlier responses. */
#pragma once

#include "api/jmap/responses.h"

/* Replaces each `#name` argument with the value that it refers to, and takes its size as text off
 * the allowance. Returns NULL, or the type of the method error. `stores` says that the call may
 * store a `result`, which must then be no deeper than any other value. */
const char *reference_resolve(json_t *args, struct responses *responses, bool stores);
