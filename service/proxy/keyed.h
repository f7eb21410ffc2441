/* A request with a key: claim it, forward once, settle the entry, and only then let the caller see
 * the answer. */
#pragma once

#include "proxy/request.h"

/* For a request that has come whole, and may have a key. Once it is no longer held it has a
 * refusal or an answer, or else no key. */
void keyed_start(struct proxy_request *request);

/* Holds the call to its deadline. Call it now and then. */
void keyed_check(struct keyed *keyed, int64_t now);
