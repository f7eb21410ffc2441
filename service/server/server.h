/* The HTTP server: one port, several event loops, and a handler that gives its requests a
 * meaning. Framing, deadlines, the cap on connections and draining are the same for any handler. */
#pragma once

#include "server/http.h"

/* Each function runs on the thread of the loop that it is given, or that has the request. */
struct handler {
    const char *name;        /* Of its threads. */
    size_t request_size;     /* Of its own struct, which starts with a `struct http_request`. */
    size_t connection_bytes; /* For the heads of a request and its answer, and so their limit. */

    /* For each line of the head, checked and trimmed. The bytes last as long as the connection has
     * the request, and are followed by white space or a NUL. */
    void (*on_header)(struct http_request *request, struct bytes name, struct bytes value);
    /* Optional. Before 1.0, libmicrohttpd joins a folded header's further lines to its name. Such a
     * request is refused unless this returns true. */
    bool (*on_folded)(struct http_request *request, const char *joined, struct bytes value);
    void (*on_head)(struct http_request *request);
    /* False leaves the bytes for later, and must come with http_suspend. */
    bool (*on_body)(struct http_request *request, struct bytes data);
    /* The request is whole, is refused early, or has been resumed since. It must end in
     * response_send or http_suspend. */
    void (*on_ready)(struct http_request *request);
    /* The connection is done with it. The handler calls http_free, now or later. */
    void (*on_end)(struct http_request *request);

    /* The rest is optional. Ten times a second, for each request that has not been freed: */
    void (*on_tick)(struct http_request *request, int64_t now);

    void (*open)(struct loop *loop); /* These two run before and after the loop's thread. */
    void (*close)(struct loop *loop);
    int64_t (*due)(struct loop *loop); /* When `run` next has work, by monotonic_ms. */
    void (*run)(struct loop *loop, bool is_readable); /* In every round. */
};

struct server_plan {
    const struct handler *handler;
    void *context; /* For the handler, on all loops. */
    const struct settings *settings;
    struct budget *budget;
    const char *address;
    int64_t max_connections;
    int64_t cores_per_loop; /* More than 1 leaves cores to the workers that a loop feeds. */
    bool takes_tls;         /* If the settings have a certificate. */

    /* Around each round, so that the work that its requests start can travel together. */
    void (*before_round)(void *round_context);
    void (*after_round)(void *round_context);
    void *round_context;
};

struct server;

/* Binds the port, and serves nothing yet. Returns NULL, or a message that the caller frees. */
char *server_open(const struct server_plan *plan, struct server **out);
void server_start(struct server *server);

/* Stops listening. Clients that are still sending or reading have --drain-ms more. */
void server_drain(struct server *server);

/* After that, waits until every request has been freed. */
void server_wait(struct server *server);

/* Takes NULL. Call it once no worker can still hand a loop a task. */
void server_close(struct server *server);

/* HOST:PORT, with the real port in place of 0. */
const char *server_address(const struct server *server);

/* How many connections it serves at once. */
size_t server_capacity(const struct server *server);
