/* The rows of the method table for tokens, grants and accounts. */
#pragma once

#include "call/method.h"

/* Ends with a nameless method. */
extern const struct method tokens_methods[];
