/* One request, from its first line to its answer. It belongs to the event loop's thread, but for
 * its exchange and charge while a door has it. */
#pragma once

#include "api/rest/routes.h"
#include "server/state.h"

enum {
    SMALL_BYTES = 16 << 10 /* A body or reply up to this size is never refused for want of room. */
};

enum stage {
    STAGE_NEW,
    STAGE_ROUTED,
    STAGE_SCREENED, /* The token has been checked. */
    STAGE_ANSWERED,
    STAGE_SENT,
};

struct request {
    struct exchange exchange; /* First, so that a pointer to it is one to the request. */
    struct server *server;
    struct connection *connection;
    struct MHD_Connection *mhd;
    enum stage stage;
    int64_t started_us;
    char *target;
    char *path_id;
    char *rewritten_headers[HEADER_COUNT];
    struct buffer allowed;
    const struct route *route;
    bool is_preflight;
    bool is_ping; /* OPTIONS *, which asks about no resource. */
    bool is_last; /* The connection closes after the answer. */

    const struct problem *refusal;
    const char *refusal_message;
    bool refused_early;
    bool was_suspended; /* And the handler has not been called since. */
    size_t received;
    char opening[16]; /* The body's first bytes. */
    size_t body_cost; /* The memory that the body will need once a door works on it. */
    size_t reserved;  /* By the door. */
    struct charge charge;

    struct token_check check;
    struct job parsing;
    struct loop_task answered;
    struct waiter waiter;
};

#define REQUEST_OF(pointer, member) \
    ((struct request *)((char *)(pointer)-offsetof(struct request, member)))

/* The connection owns it, and gives up the one before. */
struct request *request_new(struct server *server, struct MHD_Connection *mhd, const char *target);
void request_free(struct request *request);

/* The first refusal stands. `message` is static, or NULL for the problem's own. */
void request_refuse(struct request *request, const struct problem *problem, const char *message);

/* Answers with this problem, whatever the door answered. */
void request_replace_reply(struct request *request, const struct problem *problem,
                           const char *message);

/* While it is suspended, libmicrohttpd leaves the connection alone, and it has no deadline. */
void request_suspend(struct request *request);
void request_resume(struct request *request);

/* An exchange's `finish`, for any thread: the event loop then runs `answered`. */
void request_finish_later(struct exchange *exchange);

/* Drops the reply of a suspended request, and sends it through its door once more. */
void request_enter_again(struct request *request);

/* Replaces a header's value, and takes the text. */
void request_set_header(struct request *request, enum header header, char *value);

/* Makes what the request holds of the budget `bytes` in all. False if there is no room. */
bool request_charge(struct request *request, size_t bytes, enum pace pace);
void request_drop_body(struct request *request);
