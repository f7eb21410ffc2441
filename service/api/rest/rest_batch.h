/* POST /idempotency/batch: each element becomes the call that it would be alone. */
#pragma once

#include "call/exchange.h"

void rest_batch(struct exchange *exchange);
