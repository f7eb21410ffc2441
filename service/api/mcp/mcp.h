/* The MCP door: Streamable HTTP, stateless, with JSON answers. */
#pragma once

#include "call/exchange.h"
#include "call/route.h"

/* Ends with a nameless route. */
extern const struct route mcp_routes[];

#define MCP_METADATA_PATH "/.well-known/oauth-protected-resource/mcp"

void mcp_request(struct exchange *exchange);
