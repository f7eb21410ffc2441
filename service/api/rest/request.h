/* One request to Semel's own port. It belongs to its loop's thread, but while it is suspended to
 * its door, or to the waiting requests. */
#pragma once

#include "api/rest/routes.h"
#include "api/rest/token_cache.h"
#include "api/rest/waiting.h"
#include "server/http.h"

/* What the loops share. */
struct api {
    struct service *service;
    struct token_cache tokens;
    struct waiting waiting;
};

enum stage {
    STAGE_ROUTED,
    STAGE_SCREENED, /* The token has been checked. */
    STAGE_ANSWERED,
};

struct request {
    struct http_request http; /* First, so that a pointer to it is one to the whole. */
    struct exchange exchange;
    enum stage stage;
    char *path_id;
    char *rewritten_headers[HEADER_COUNT];
    struct buffer allowed;
    const struct route *route;
    bool is_preflight;
    bool is_ping; /* OPTIONS *, which asks about no resource. */

    size_t body_cost; /* The memory that the body will need once a door works on it. */
    size_t reserved;  /* By the door. */

    struct token_check check;
    struct job parsing;
    struct loop_task task;
    struct waiter waiter;
};

#define REQUEST_OF(pointer, member) OWNER_OF(pointer, struct request, member)

static inline struct api *request_api(const struct request *request)
{
    return request->http.loop->context;
}

/* Gives the exchange what does not depend on the head. */
void request_init(struct request *request);
void request_free(struct request *request);

/* Answers with this problem, whatever the door answered. */
void request_replace_reply(struct request *request, const struct problem *problem,
                           const char *message);

/* Drops the reply of a suspended request, and sends it through its door once more. */
void request_enter_again(struct request *request, void (*finish)(struct exchange *exchange));

/* Replaces a header's value, and takes the text. */
void request_set_header(struct request *request, enum header header, char *value);
