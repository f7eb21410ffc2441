/* Outcomes in JMAP's words. Nothing here can fail, because a write has committed by then. */
#pragma once

#include "call/call.h"

/* The type of a failed call's method error, as a static string. */
const char *translate_error_type(const struct call *call);

/* The arguments of a finished call's response, which is an "error" if the call failed. */
json_t *translate_outcome(const struct call *call);
