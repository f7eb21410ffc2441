/* JSON-RPC messages of MCP, as text. What the gateway does not change keeps its bytes. */
#pragma once

#include "base/json.h"

enum {
    MCP_MESSAGE_LIMIT = 32 << 20
};

enum mcp_kind {
    MCP_OTHER,
    MCP_CALL,
    MCP_LIST,
    MCP_CANCELLATION, /* Its `id` is that of the request. */
    MCP_LIST_CHANGED,
    MCP_RESPONSE,
    MCP_UNREADABLE,   /* No JSON. A server that made more of it might run a call unguarded. */
    MCP_BATCHED_CALL, /* A call among others, or one without an id. */
};

/* Its texts are JSON, and borrow from the message. */
struct mcp_message {
    enum mcp_kind kind;
    struct bytes id;
    struct bytes tool;
    struct bytes result;
    struct bytes error;
};

struct mcp_message mcp_read(struct bytes text);

/* The member that these names lead to, or absent. The list ends with NULL. */
struct bytes mcp_find(struct bytes json, const char *const *names);
#define MCP_FIND(json, ...) mcp_find(json, (const char *const[]){__VA_ARGS__, NULL})

/* A new reference to a small value, or NULL. */
json_t *mcp_parse(struct bytes json);

/* `member` is "result" or "error". Line breaks between tokens are left out. */
void mcp_write_response(struct buffer *out, struct bytes id, const char *member,
                        struct bytes value);

/* The answer to a message of the last two kinds. */
void mcp_write_refusal(struct buffer *out, enum mcp_kind kind);
