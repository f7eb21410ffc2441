/* A token's terms, which are its `name`, `expiresAt` and `methods`, as members of a JSON object. */
#pragma once

#include "call/principal.h"

/* A new object with those that the token has. */
json_t *terms_describe(const struct principal *token);

/* Replaces each term that the object names. False if the methods do not fit, which is never so once
 * a token form has accepted them. */
bool terms_adopt(struct principal *token, const json_t *terms);

/* Adds an issue if `expiresAt` has passed. It is no rule of the form, because the retry of a
 * request that made a token is replayed even after that token's end. */
bool terms_check_expiry(const json_t *terms, struct issues *issues);
