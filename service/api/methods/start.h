/* The checks that every call passes, whatever its door: rate, scope, actor, fields and the
 * token's methods. */
#pragma once

#include "call/call.h"

/* Checks the call and runs its method. Calls `done` exactly once, on any thread, perhaps before it
 * returns. */
void call_start(struct call *call);
