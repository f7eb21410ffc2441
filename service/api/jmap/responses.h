/* The responses that a request has so far, and the memory that it holds for them. */
#pragma once

#include "call/exchange.h"

struct responses {
    struct exchange *exchange;
    json_t *list;     /* Invocations. Those that no reference names are held as their text. */
    json_t *named;    /* The set of call ids that references name. */
    size_t size;      /* Of the list as text. */
    size_t allowance; /* How much more text references may expand to. */
    size_t scratch;   /* Reserved for parsing one text at a time. */
};

void responses_open(struct responses *responses, struct exchange *exchange, const json_t *calls);

/* Writes the Response object, with `more` members after the responses, and frees them. */
void responses_close(struct responses *responses, const json_t *more, struct buffer *out);

/* Takes the reference to the invocation. False, with nothing added, if there is no room for it. */
bool responses_add(struct responses *responses, json_t *invocation);

/* Adds an error of a few words, for which there is always room. Takes the reference to `error`. */
void responses_add_refusal(struct responses *responses, json_t *error, json_t *call_id);

/* Whether they have grown so large that no further call may run, even in a request that is alone.
 */
bool responses_are_full(const struct responses *responses);
