/* The calls on replay keys: claim, put and the other ops. */
#pragma once

#include "call/call.h"
#include "claims/batcher.h"
#include "claims/forms.h"

void claims_start(struct call *call);

/* For a call of a batch that its checks have refused. */
void claims_conclude(struct call *call);

/* The data of an answer, which may be one verbatim text, as an object in which only the result is
 * verbatim. The result is not parsed, so its depth does not matter. Returns a new reference. */
json_t *claims_as_object(json_t *data);

const char *verdict_event(enum verdict verdict);

/* NULL for a verdict that is no failure. */
const struct problem *verdict_problem(enum verdict verdict);
