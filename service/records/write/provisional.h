/* What the answer of a dry run must not show: the records that it made and rolled back. */
#pragma once

#include "call/call.h"

/* Removes their ids, in place, from an entry's result or an answer. */
void provisional_conceal(json_t *value);

/* Makes the finished call's answer and log line say that nothing was written. */
void provisional_mark_answer(struct call *call);
