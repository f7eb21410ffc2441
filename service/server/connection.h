/* Which connections are served, and for how long each may keep the service waiting.
 *
 * A connection within --max-connections is admitted. Further ones are still accepted, so that a
 * probe or a 503 can be answered at once: they are the surplus, and each gets one answer. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

struct MHD_Connection;

enum {
    ACCEPTS_AT_ONCE = 10
};

/* Shared by the loops of a server. */
struct connection_cap {
    size_t limit;
    atomic_size_t admitted;
    size_t surplus_per_loop;
    unsigned most_open; /* On one loop. */
};

/* Those of one loop. */
struct connections {
    struct connection_cap *cap;
    LIST_HEAD(, connection) open;
    TAILQ_HEAD(, connection) surplus; /* The oldest first. */
    size_t free_surplus;
    int64_t timeout_ms;
};

enum place {
    PLACE_NONE,
    PLACE_ADMITTED,
    PLACE_SURPLUS,
};

struct connection {
    struct connections *all;
    LIST_ENTRY(connection) link;
    TAILQ_ENTRY(connection) surplus_link;
    enum place place;
    struct MHD_Connection *mhd;
    int socket;
    int64_t deadline;   /* 0 while it is the service that keeps the client waiting. */
    uint64_t sent;      /* Of a large answer, to the kernel. */
    uint64_t delivered; /* Of that, to the client. */
    bool is_stream;     /* Any progress earns it a whole timeout. */
    struct http_request *request;
};

void connection_cap_init(struct connection_cap *cap, int64_t wanted, size_t loops);
void connections_init(struct connections *all, struct connection_cap *cap, int64_t timeout_ms);
void connections_cut_overdue(struct connections *all, int64_t now);

struct connection *connection_new(struct connections *all, struct MHD_Connection *mhd);
void connection_free(struct connection *connection);

/* False if the connection is beyond the cap, and no other has closed since. */
bool connection_admit(struct connection *connection);

/* It is the client's turn, and it has one request timeout. Bytes that it moves earn it more. */
void connection_await_client(struct connection *connection);
void connection_credit(struct connection *connection, uint64_t bytes);

/* An answer is over, and the client may take its time with the next request. */
void connection_rest(struct connection *connection);

/* libmicrohttpd reads from a resumed connection before it calls the handler, and drops the request
 * if the client has finished sending. But one with a timeout of its own is handled before any read.
 * Each round visits all of those, so want it only from a suspension until the handler's next call.
 */
void connection_handle_before_reading(struct connection *connection, bool wanted);
