/* The rules for a guarded tool's call: claim its key, forward it once, and store what came of it.
 */
#pragma once

#include "proxy/mcp/call.h"

/* `request` has each argument verbatim, and loses the gateway's own. */
void mcp_guard(struct mcp_call *call, json_t *request, struct known_tool tool);
