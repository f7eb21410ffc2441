/* A guarded call, on its own thread: how it talks to Semel, the server and its caller. */
#pragma once

#include "claims/holder.h"
#include "proxy/mcp/call.h"

struct guarded {
    struct mcp_call *call;
    const char *tool;
    char *key;
    bool has_key; /* Otherwise it is the gateway's own. */
    bool confirms;
    struct buffer fingerprint; /* Of the caller, the tool and the arguments. */
    struct buffer token;
    struct holder holder;
};

/* Takes the reference to `more`, which may be NULL, and returns a new one. */
json_t *guarded_ask(const struct guarded *guarded, const char *op, const char *method,
                    const char *key, json_t *more);
const char *guarded_error_code(const json_t *answer);
bool guarded_is_refused_with(const json_t *answer, const char *code);

/* Whether an inspected entry's holder is this caller, at whichever server. */
bool guarded_has_made(const struct guarded *guarded, const json_t *entry);

/* Answers with a tool error. */
void guarded_refuse(struct mcp_call *call, const char *code, const char *text);

/* The same, after an answer of Semel's that is of no use, or none. */
void guarded_refuse_for_semel(struct mcp_call *call, const json_t *answer);

/* Sends the request under an id of the gateway's own. */
void guarded_forward(struct mcp_call *call, json_t *request);

/* MCP_WAITING if nothing is heard by then. */
enum mcp_ending guarded_await(struct mcp_call *call, int64_t until);

/* Gives the caller what was heard, under its own id. */
void guarded_pass_answer(struct mcp_call *call);
