/* The proxy's fuzz targets. */
#pragma once

#include "base/buffer.h"

/* Whatever `resolve` takes as an answer is replayed unchanged, and cannot split a header line. */
void fuzz_proxy_result(struct bytes input);

/* Header lines, an empty line and a body. As an answer they are replayed unchanged, and as a
 * request they differ from the same with another credential. */
void fuzz_proxy_message(struct bytes input);

/* A message of MCP. What is read out of JSON, or made of it, is JSON, and a call is never missed.
 */
void fuzz_mcp_message(struct bytes input);

/* A stream of server-sent events gives the same ones however it is cut. */
void fuzz_mcp_events(struct bytes input);
