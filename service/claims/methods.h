/* The rows of the method table for replay keys. */
#pragma once

#include "call/method.h"

#define CLAIMS_ROUTE "POST /idempotency"

/* In the order of `claim_op_names`. Then comes one for an unknown op, and a nameless one. */
extern const struct method idempotency_methods[];

extern const struct form claims_batch_answer;
