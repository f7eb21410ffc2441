/* The errors that only the proxy's callers can meet. They also meet some of base/problem.h. */
#pragma once

#include "base/problem.h"

#define REFUSALS(X)                                                                               \
    X(idempotency_key_required, 400, false, "This request needs an idempotency key.")             \
    X(unstable_external_id, 400, false,                                                           \
      "This key, like 'undefined', is what a bug sends for every request. Send a unique one.")    \
    X(credential_required, 400, false,                                                            \
      "A request with a key needs a credential, so that nobody else gets its answer. See "        \
      "--proxy-credential-headers, --proxy-actor-header and --proxy-allow-anonymous.")            \
    X(actor_required, 400, false,                                                                 \
      "A request with a key needs the header of --proxy-actor-header once, with 1 to 190 bytes.") \
    X(result_omitted, 410, false,                                                                 \
      "The first request with this key was served, but its answer is not kept.")                  \
    X(credentials_changed, 422, false,                                                            \
      "This request was already received under this key, with other credentials, and only those " \
      "get its answer. It must not be sent again under a new key.")                               \
    X(headers_too_large, 431, false, "The request has over 64 kB or 1,000 lines of headers.")     \
    X(upgrade_not_supported, 501, false,                                                          \
      "This proxy carries no WebSocket and no tunnel. Route those to the upstream directly.")     \
    X(upstream_unreachable, 502, true,                                                            \
      "The upstream could not be reached, and was sent nothing. Send it again.")                  \
    X(upstream_failed, 502, false,                                                                \
      "The upstream gave no whole answer. It may have done the work.")                            \
    X(upstream_timeout, 504, false,                                                               \
      "The upstream was silent for too long. It may have done the work.")

#define DECLARE_REFUSAL(code, status, retryable, message) \
    extern const struct problem problem_##code;
REFUSALS(DECLARE_REFUSAL)
#undef DECLARE_REFUSAL
