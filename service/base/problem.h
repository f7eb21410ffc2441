/* Every error that a caller can meet: a stable code, its HTTP status, and a sentence. */
#pragma once

#include <stdbool.h>

struct problem {
    const char *code;
    int status;
    bool retryable;
    const char *message;
};

#define PROBLEMS(X)                                                                                \
    X(bad_request, 400, false, "The request is malformed.")                                        \
    X(malformed_json, 400, false, "The body is not valid JSON.")                                   \
    X(invalid_idempotency_key, 400, false,                                                         \
      "Send one Idempotency-Key of 1 to 255 bytes, without control characters.")                   \
    X(unauthorized, 401, false, "Send a valid token as 'Authorization: Bearer <token>'.")          \
    X(forbidden, 403, false, "This token may not do that.")                                        \
    X(not_found, 404, false, "There is nothing with that id.")                                     \
    X(medication_not_found, 404, true, "The account has no such medication. Create it first.")     \
    X(method_not_allowed, 405, false, "This route does not take that HTTP method.")                \
    X(in_progress, 409, true, "Another caller holds this key. Try again shortly.")                 \
    X(outcome_unknown, 409, false,                                                                 \
      "The holder's lease lapsed. Find out whether its work took effect, then resolve the entry.") \
    X(claim_lost, 409, false, "This claimToken no longer holds the key.")                          \
    X(not_resolvable, 409, false,                                                                  \
      "The entry is not lapsed or outcome_unknown at that version. Inspect it again.")             \
    X(identity_conflict, 409, false, "This identity already names a record with other content.")   \
    X(identity_may_be_reused, 409, false, "This identity was used a while ago.")                   \
    X(medication_ambiguous, 409, false,                                                            \
      "Several medications have that name. Send a medicationId instead.")                          \
    X(merge_conflict, 409, false, "These records cannot be merged.")                               \
    X(deleted, 410, false, "This record was deleted. Only a write with revive brings it back.")    \
    X(erased, 410, false,                                                                          \
      "This key was used, and its account has been erased since. Do not do the work again.")       \
    X(cursor_expired, 410, false,                                                                  \
      "The account was erased after this cursor. Drop local data and start again without one.")    \
    X(precondition_failed, 412, false, "The data has changed since the version that was named.")   \
    X(too_large, 413, false, "The body is too large.")                                             \
    X(result_too_large, 413, false, "The result is larger than this service stores.")              \
    X(ask_alone, 413, false,                                                                       \
      "The answer has no room in this batch. Nothing was changed: send this call alone.")          \
    X(unsupported_encoding, 415, false,                                                            \
      "Semel decodes no Content-Encoding, such as gzip. Send the body uncompressed.")              \
    X(validation_failed, 422, false, "Validation failed")                                          \
    X(key_reuse_different_args, 422, false, "This key was already used with other arguments.")     \
    X(precondition_required, 428, false,                                                           \
      "This request could be a late retry. Read the record, and send its version in If-Match.")    \
    X(rate_limited, 429, true, "Too many requests. Slow down and try again.")                      \
    X(unseal_failed, 500, false,                                                                   \
      "Stored data would not open. The keyring lacks its key, or the data was altered.")           \
    X(not_implemented, 501, false, "Semel offers no JMAP blobs.")                                  \
    X(database_rolled_back, 503, true,                                                             \
      "The database has gone back in time. Semel goes on once its operator runs `semel recover`.") \
    X(unavailable, 503, true, "The service cannot confirm this request now. Send it again.")

#define DECLARE_PROBLEM(code, status, retryable, message) \
    extern const struct problem problem_##code;
PROBLEMS(DECLARE_PROBLEM)
#undef DECLARE_PROBLEM

/* Each of those. Ends with NULL. */
extern const struct problem *const problem_list[];

/* A `forbidden` that JMAP reports in a way of its own. */
extern const struct problem problem_foreign_actor;
