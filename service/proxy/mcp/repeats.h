/* The same tool and arguments from the same caller, under a new key or none.
 *
 * One entry for each such call names, in its checkpoint, the keys under which it was last made. Its
 * claim is held only for a moment, so that of two calls at once only one finds no other. */
#pragma once

#include "proxy/mcp/guarded.h"

/* For a call that holds its key. False after answering it: it must not be forwarded. */
bool repeats_allow(struct guarded *guarded);
