/* Which connections are served, and for how long each may keep the service waiting.
 *
 * A connection within --max-connections has a seat. Further ones are still accepted, so that a
 * probe or a 503 can be answered at once: they are the surplus, and each gets one answer. */
#pragma once

#include "base/settings.h"

#include <stddef.h>
#include <sys/queue.h>

struct MHD_Connection;

struct connections {
    LIST_HEAD(, connection) open;
    TAILQ_HEAD(, connection) surplus; /* Those beyond the cap, the oldest first. */
    size_t free_seats;
    size_t free_surplus;
    int64_t timeout_ms;
};

enum place {
    PLACE_NONE,
    PLACE_SEAT,
    PLACE_SURPLUS,
};

struct connection {
    struct connections *all;
    LIST_ENTRY(connection) link;
    TAILQ_ENTRY(connection) surplus_link;
    enum place place;
    int socket;
    int64_t deadline;   /* 0 while it is the service that keeps the client waiting. */
    uint64_t sent;      /* Of a large answer, to the kernel. */
    uint64_t delivered; /* Of that, to the client. */
    bool is_stream;     /* Any progress earns it a whole timeout. */
    void *request;
};

/* Sets the limits, and returns how many connections may be open in all. */
unsigned connections_plan(struct connections *all, const struct settings *settings);
void connections_cut_overdue(struct connections *all, int64_t now);

struct connection *connection_new(struct connections *all, int socket);
void connection_free(struct connection *connection);

/* False if the connection is beyond the cap, and no seat has become free. */
bool connection_take_seat(struct connection *connection);

/* It is the client's turn, and it has one request timeout. Bytes that it moves earn it more. */
void connection_await_client(struct connection *connection);
void connection_credit(struct connection *connection, uint64_t bytes);

/* An answer is over, and the client may take its time with the next request. */
void connection_rest(struct connection *connection);

/* libmicrohttpd reads from a resumed connection before it calls the handler, and drops the request
 * if the client has finished sending. But one with a timeout of its own is handled before any read.
 * Each round visits all of those, so want it only from a suspension until the handler's next call.
 */
void connection_handle_before_reading(struct MHD_Connection *mhd, bool wanted);
