/* How a door tells its replica of the tokens that a call has revoked. */
#pragma once

#include "call/exchange.h"

/* For the thread that has the exchange. `hashes` is a row of digests. Call it after the commit, or
 * a lookup could cache the tokens again, and before the answer, which it then precedes. */
void revocation_announce(struct exchange *exchange, struct bytes hashes);
