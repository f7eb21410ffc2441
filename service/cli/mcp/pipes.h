/* The MCP gateway's door on stdio: the host is on this process's streams, and the server is its
 * child. */
#pragma once

#include "cli/mcp/asking.h"
#include "proxy/mcp/call.h"

/* `gateway` gets its door. Returns the server's exit status, once it has ended and every call is
 * settled. When the host leaves, the calls in progress are seen to their end first. */
int pipes_run(struct mcp_gateway *gateway, struct asking *asking, char **command);
