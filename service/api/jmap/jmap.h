/* The JMAP door (RFC 8620). It translates calls onto the method table, and their outcomes back. */
#pragma once

#include "call/exchange.h"
#include "call/route.h"

#define JMAP_CORE "urn:ietf:params:jmap:core"
#define JMAP_IDEMPOTENCY "https://semel.example/jmap/idempotency"
#define JMAP_RECORDS "https://semel.example/jmap/records"

#define JMAP_UNAVAILABLE "serverUnavailable"
#define JMAP_TOO_LARGE "requestTooLarge"

enum {
    JMAP_CALLS_LIMIT = 32
};

/* Ends with a nameless route. */
extern const struct route jmap_routes[];

void jmap_session(struct exchange *exchange);
void jmap_request(struct exchange *exchange);

/* The RFC's answer to a request beyond maxSizeRequest. */
void jmap_refuse_size(struct exchange *exchange);

/* The `state` of the session that a request with this token and these headers would get. */
json_t *jmap_session_state(const struct exchange *exchange);

/* Whether the session calls this token's accounts read-only. */
bool jmap_is_read_only(const struct principal *principal);

/* The accountId of an actor, which the caller frees. */
char *jmap_account_id(const char *actor);

/* The actor that an accountId stands for, which the caller frees. NULL if it stands for none. */
char *jmap_actor_of(struct bytes account_id);
