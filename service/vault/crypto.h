/* The OpenSSL primitives, with their contexts kept for each thread. */
#pragma once

#include "vault/keyring.h"

enum {
    TAG_SIZE = 16
};

struct digest {
    uint8_t bytes[32];
};

struct digest crypto_sha256(struct bytes message);
struct digest crypto_hmac(const uint8_t key[KEY_SIZE], struct bytes message);

/* AES-256-GCM with a fixed nonce, so each key must seal one message only. The tag follows the
 * ciphertext. Opening leaves `out` as it was unless the tag is right. */
void crypto_seal(const struct digest *key, struct bytes associated, struct bytes plain,
                 struct buffer *out);
bool crypto_open(const struct digest *key, struct bytes associated, struct bytes sealed,
                 struct buffer *out);

static inline int digest_compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct digest));
}
