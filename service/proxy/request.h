/* One request on its way through the proxy, for the files of this folder and no others. It lives
 * until its caller has been answered and its key, if it has one, has been settled. */
#pragma once

#include "base/json.h"
#include "call/service.h"
#include "proxy/mcp/call.h"
#include "proxy/plan.h"
#include "proxy/refusals.h"
#include "proxy/upstream.h"

enum {
    KEYED_BODY_LIMIT = 32 << 20
};

/* What all loops share. */
struct proxy {
    struct plan plan;
    struct service *service;
    struct mcp_gateway gateway;
};

struct proxy_loop {
    struct upstream upstream;
    struct proxy_request *overdrawn; /* The one whose answer may exceed the buffer budget. */
};

struct proxy_request {
    struct http_request http; /* First, so that a pointer to it is one to the whole. */
    const struct plan *plan;
    struct service *service;
    struct message message;
    struct transfer transfer;

    bool may_have_key; /* Its body is held in memory until that is known, and then if it has. */
    char *key;
    struct keyed *keyed;
    bool is_mcp;           /* On the path of --proxy-mcp. */
    struct mcp_relay *mcp; /* NULL unless the gateway has taken it. */
    bool is_held;          /* The caller sees nothing until the key's entry says so. */
    bool is_own_answer;    /* `transfer.answer` is whole, and came from no transfer. */

    json_t *refusal_members; /* Beyond the usual ones. May be NULL. */
    const char *event;       /* Static. */
    char entry_id[17];
};

static inline struct proxy_loop *proxy_loop_of(const struct proxy_request *request)
{
    return request->http.loop->state;
}

/* Frees it, unless its caller or its key still needs it. */
void proxy_release(struct proxy_request *request);

/* For a transfer that has ended without a whole answer. */
void proxy_refuse_for_upstream(struct proxy_request *request);

/* Lets a full transfer buffer more, until it has over `most`. False once it has. While the budget
 * has no room the transfer stays full, so call it again now and then. */
bool proxy_widen_window(struct proxy_request *request, size_t most);
