/* Where a request's key is, and whose it is. Each function refuses the request if need be. */
#pragma once

#include "proxy/request.h"

#define KEYED_BODY_TOO_LARGE "A request with a key may have 32 MiB."

/* The name of the header in which this request would have it. */
const char *key_header(const struct plan *plan, const struct lines *lines);

/* For a verb that takes a key. Sets `may_have_key`, and `key` unless the body may have it. */
void key_read_head(struct proxy_request *request);

/* Once such a body is whole. For whichever thread has the request. */
void key_read_body(struct proxy_request *request);

/* The `actorId` of its entry, borrowed. */
const char *key_actor(const struct proxy_request *request);

void key_check_actor(struct proxy_request *request);
