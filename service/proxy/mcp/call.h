/* The MCP gateway, for either transport. A door gives it each tools/list, and each tools/call that
 * it cannot simply pass on. That request then has a thread of its own, since it may wait for
 * minutes. docs/agents.md has the rules. */
#pragma once

#include "proxy/mcp/catalog.h"
#include "proxy/mcp/result.h"

#include <sys/queue.h>

#define MCP_OWN_ID "semel-" /* How the ids of the gateway's requests start. */

struct mcp_call;

/* Each is called on the request's thread. */
struct mcp_door {
    /* A call of /idempotency, with the actor added. Returns its whole answer, in which `result` and
     * `checkpoint` are verbatim, or NULL if none came. */
    json_t *(*ask)(struct mcp_call *call, json_t *body);
    /* Sends `outgoing` to the server, and then calls mcp_call_hear. */
    void (*forward)(struct mcp_call *call);
    /* Once: `answer` is ready. If it is empty the door passes the request on after all, or, if the
     * server has refused it, that refusal. */
    void (*answer)(struct mcp_call *call);
    /* The last. The door may free the call, on any thread. */
    void (*end)(struct mcp_call *call);
    bool (*is_abandoned)(struct mcp_call *call); /* Its caller has gone, or the door is stopping. */
    bool (*is_stopping)(struct mcp_call *call);
};

/* Zero-initialised but for the members up to `server`. */
struct mcp_gateway {
    const struct mcp_door *door;
    int64_t window_ms;
    int64_t max_call_ms;
    const char *ignore; /* JSON Pointers with commas, or NULL. */
    struct catalog catalog;
    const char *server;          /* Tells apart servers that share their callers, or NULL. */
    LIST_HEAD(, mcp_call) calls; /* Under the catalog's lock. */
    size_t call_count;
};

enum mcp_ending {
    MCP_WAITING,
    MCP_ANSWERED,
    MCP_REFUSED, /* By the transport, before any tool saw it. */
    MCP_NEVER_SENT,
    MCP_BROKEN,
};

/* Zero-initialised but for the first group, whose texts the door keeps until `end`. */
struct mcp_call {
    struct mcp_gateway *gateway;
    struct bytes request;
    const char *key;     /* From a header, or NULL. */
    const char *caller;  /* Who shares results and windows. It is shown as the holder. */
    const char *session; /* Whose request ids these are. */

    struct mcp_asker asker;
    struct buffer outgoing;
    bool outgoing_lists;  /* It is a tools/list. */
    char outgoing_id[40]; /* As JSON. No cancellation names it. */
    struct buffer answer;
    bool is_refused;
    _Atomic bool is_cancelled;
    _Atomic bool is_answered; /* The door may set it, in `answer`. */
    const char *event;        /* Static: the tool error's code, or what was done. */

    /* Private. */
    LIST_ENTRY(mcp_call) link;
    pthread_mutex_t lock;
    pthread_cond_t heard;
    enum mcp_ending ending;
    struct buffer response; /* Or why it broke. */
};

/* Whether a client's message needs mcp_call_start. */
bool mcp_gateway_takes(struct mcp_gateway *gateway, const struct mcp_message *message);

/* True if the cancellation is of a request that the gateway has, and must not reach the server. */
bool mcp_gateway_cancel(struct mcp_gateway *gateway, const char *caller, const char *session,
                        struct bytes id);

/* Whether ending that session would cut a request of the gateway's short. */
bool mcp_gateway_uses_session(struct mcp_gateway *gateway, const char *session);

/* The door's functions follow, on the caller's own thread if there is no room for another. */
void mcp_call_start(struct mcp_call *call);

/* Whether a response with that id is to its last request. */
bool mcp_call_awaits(struct mcp_call *call, struct bytes id);

/* With the server's response, or for MCP_BROKEN one line on why. Only the first counts. */
void mcp_call_hear(struct mcp_call *call, enum mcp_ending ending, struct bytes text);
void mcp_call_free(struct mcp_call *call);
