/* A call on a replay key, from its checks to its answer. Only this folder uses it. */
#pragma once

#include "call/call.h"
#include "claims/batcher.h"

struct pending {
    struct ticket ticket; /* First, so that a pointer to it is one to the whole. */
    struct call *call;
    struct buffer token;
    struct buffer payload;
    struct buffer error;
    size_t room; /* What its answer has taken of its batch's. */
};

/* Turns the verdict into the call's outcome. */
void pending_answer(const struct pending *pending);

/* The bytes of result or checkpoint that the answer will show. */
size_t pending_shown_size(const struct pending *pending);

/* Answers by the verdict, frees the pending call, and finishes it. */
void pending_finish(struct pending *pending);
