/* The form in which two requests under one key are compared. All of it is for any thread. */
#pragma once

#include "proxy/plan.h"
#include "proxy/upstream.h"
#include "vault/vault.h"

/* The memory that any of these will need. */
size_t comparison_cost(const struct message *message);

/* One part covers the verb, host, target, media type and body. Another covers the credentials,
 * unless an actor header is set. docs/proxy.md says which differences do not count. */
struct digest comparison_fingerprint(const struct vault *vault, const struct plan *plan,
                                     const struct digest *key, const struct message *message);

/* The first of those parts: 16 bytes. */
struct bytes comparison_request_part(const struct digest *fingerprint);

enum difference {
    DIFFERENT_FORMAT, /* The stored one is as comparison_format_2 gives it, or not the proxy's. */
    DIFFERENT_REQUEST,
    DIFFERENT_CREDENTIALS, /* If anything. */
};

enum difference comparison_difference(const struct digest *stored, const struct digest *own);

/* The fingerprint of entries in stored format 2, which must never change: one hash of it all, with
 * the target as it was sent and no media type. `credentials` are names of headers, or NULL. */
struct digest comparison_format_2(const struct vault *vault, const char *credentials,
                                  const struct digest *key, const struct message *message);

/* A webhook's key: its id, and a hash of what tells two deliveries of one id apart. So it needs no
 * fingerprint, and none is refused for the sake of another. */
void comparison_write_delivery(struct buffer *out, const struct vault *vault,
                               const struct plan *plan, const char *id,
                               const struct message *message);

bool comparison_has_credential(const struct plan *plan, const struct message *message);

/* A hash of the credentials. With an actor header they do not count. */
struct digest comparison_caller(const struct vault *vault, const struct plan *plan,
                                const struct message *message);
