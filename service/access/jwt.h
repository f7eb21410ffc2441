/* JWT access tokens, checked as RFC 8725 and RFC 9068 ask. libjose verifies the signature. */
#pragma once

#include "access/issuer.h"
#include "base/form.h"
#include "base/problem.h"

enum {
    JWT_PAUSE_MS = 100 /* Between two calls of jwt_verify, while the issuer is being asked. */
};

struct jwt {
    char subject[ACTOR_LIMIT + 1];
    int64_t issued_at; /* 0 if it does not say. */
    int64_t expires_at;
};

/* No refusal: the token's key is not known yet, so call again after JWT_PAUSE_MS. */
extern const struct problem jwt_pending;

/* Semel's own tokens have no dot. */
bool jwt_is_one(struct bytes token);

/* NULL if it is valid. `audiences` has commas between them, and one that is a URL also stands for
 * its /mcp. `since` is when the token arrived, by monotonic_us. */
const struct problem *jwt_verify(struct issuer *issuer, const char *audiences, struct bytes token,
                                 int64_t since, struct jwt *out);

/* All of that but the signature. */
const struct problem *jwt_read_unverified(const char *issuer, const char *audiences,
                                          struct bytes token, struct jwt *out);
