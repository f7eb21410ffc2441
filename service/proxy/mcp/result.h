/* What a server's response means for a key, and what callers are told. An entry's result is the
 * tool's own, or {"rpcError": …}. From a person it may be any JSON. */
#pragma once

#include "proxy/mcp/message.h"

enum response_meaning {
    RESPONSE_FINAL,
    RESPONSE_NOTHING_DONE, /* An unknown tool, invalid params, or a question for the caller. */
    RESPONSE_UNKNOWN,
};

enum response_meaning mcp_result_meaning(const struct mcp_message *response);
void mcp_result_write_stored(struct buffer *out, const struct mcp_message *response);

/* The request that is being answered. */
struct mcp_asker {
    struct bytes id;
    bool wants_result_type; /* From revision 2026-07-28 on. */
};

/* `entry` has `result` verbatim, or `resultOmitted`. */
void mcp_result_write_replay(struct buffer *out, const struct mcp_asker *asker,
                             const json_t *entry);

/* A tool error, whose text starts with the code. */
void mcp_result_write_error(struct buffer *out, const struct mcp_asker *asker, const char *code,
                            const char *text);

/* Adds a sentence on what came of an inspected entry's call. */
void mcp_result_describe(struct buffer *out, const json_t *entry);
