/* The answer to a call of the API. Only this folder uses it. */
#pragma once

#include "call/call.h"
#include "claims/batcher.h"

/* Turns the verdict into the call's outcome. */
void claims_answer(const struct claim_call *claim);

/* The bytes of result or checkpoint that the answer will show. */
size_t answer_shown_size(const struct claim_call *claim);

/* Answers by the verdict, frees the call, and finishes it. */
void claims_finish(struct claim_call *claim);
