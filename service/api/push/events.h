/* What JMAP's event source (RFC 8620, 7.3) says: its method, and the text of its events. */
#pragma once

#include "call/call.h"

#define EVENTS_ROUTE "GET /jmap/events"
#define EVENTS_MEDIA "text/event-stream"

/* One method, and a nameless one. A call's `id` is the last event id that the client has, or NULL,
 * and it finds out which types have changed since. */
extern const struct method events_methods[];

/* What a call of that method comes to, once it has succeeded. */
struct events_step {
    int64_t counter; /* The account's, as far as the client has now been told. */
    int64_t ping_s;  /* 0 for no pings. */
    bool is_last;
};

/* Adds what the client must be sent, which may be nothing. */
struct events_step events_write_step(struct buffer *out, const struct call *call);
void events_write_ping(struct buffer *out, int64_t ping_s);
