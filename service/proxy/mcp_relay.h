/* The MCP gateway's door on the proxy's port: Streamable HTTP. All of it is for a loop's thread. */
#pragma once

#include "proxy/request.h"

extern const struct mcp_door mcp_relay_door;

/* Whether the request's path is that of --proxy-mcp. */
bool mcp_relay_has_path(const struct proxy_request *request);

/* For a POST that has come whole. Afterwards the request is held, or has its answer, or is to be
 * passed through. */
void mcp_relay_start(struct proxy_request *request);

void mcp_relay_check(struct mcp_relay *relay);

/* Whether its answer is a stream that mcp_relay_read gives, as the reader of a response. */
bool mcp_relay_streams(const struct mcp_relay *relay);
ssize_t mcp_relay_read(struct http_request *http, uint64_t position, char *out, size_t room);

/* Both take NULL. */
bool mcp_relay_has_ended(const struct mcp_relay *relay);
void mcp_relay_free(struct mcp_relay *relay);
