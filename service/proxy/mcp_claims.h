/* Calls of /idempotency from inside a replica, for a thread that may wait. */
#pragma once

#include "base/json.h"
#include "call/service.h"

/* As `ask` of struct mcp_door. */
json_t *mcp_claims_ask(struct service *service, const char *tenant, const char *actor,
                       json_t *body);
