/* The proxy's settings, checked and in the form in which requests use them. */
#pragma once

#include "base/settings.h"
#include "proxy/peers.h"
#include "proxy/webhooks.h"

enum {
    STATUS_END = 1000
};

struct plan {
    const struct settings *settings;
    const char *tenant;
    const struct sender *sender; /* NULL unless it takes webhooks. */
    const char *key_pointer;     /* NULL unless the key may be in the body. */
    struct issuer *issuer;       /* NULL unless a key belongs to a token's subject. */
    bool requires_key;
    int64_t wait_ms;
    int64_t ttl_ms;
    int64_t lease_ms;
    bool holds;
    bool frees[STATUS_END]; /* The statuses that mean that nothing happened. */
    struct peers trusted_peers;
};

/* Returns NULL, or a message that the caller frees. */
char *plan_read(const struct settings *settings, struct plan *out);

const char *plan_tenant(const struct settings *settings);

/* Whether the list, which may be NULL, holds JSON Pointers with commas between. */
bool plan_are_pointers(const char *list);
