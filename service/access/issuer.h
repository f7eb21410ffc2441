/* An OpenID Connect issuer's signing keys. A thread of its own fetches them, so nobody else waits
 * for the network, and they stay in use while the issuer is down. Any thread may call. */
#pragma once

#include "base/json.h"

struct issuer;

/* For the settings `prefix`-issuer and -audience, which may both be NULL. Returns NULL, or a
 * message that the caller frees. */
char *issuer_check_settings(const char *prefix, const char *url, const char *audiences);

/* Borrows the URL. NULL without one. */
struct issuer *issuer_start(const char *url);
void issuer_stop(struct issuer *issuer);

const char *issuer_url(const struct issuer *issuer);

/* A new reference to the array of its keys, or NULL. Nobody may change it. */
json_t *issuer_keys(struct issuer *issuer);

enum issuer_news {
    ISSUER_ASKING, /* Call again soon. */
    ISSUER_ANSWERED,
    ISSUER_DOWN,
};

/* Has the keys fetched again, unless a fetch has begun after `since`, by monotonic_us. However many
 * call, fetches are some seconds apart. */
enum issuer_news issuer_refresh(struct issuer *issuer, int64_t since);
