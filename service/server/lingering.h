/* Sockets that were refused before their body came. They are read to the end for a while, because
 * closing one with unread data would reset it and could destroy the answer. */
#pragma once

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LINGERING_LIMIT = 64
};

/* Zero-initialised is empty. */
struct lingering {
    struct {
        int socket;
        int64_t until;
    } list[LINGERING_LIMIT];
    size_t count;
};

/* Keeps a descriptor of its own for the socket, if there is room. */
void lingering_add(struct lingering *lingering, int socket);

/* Fills in `count` entries for poll. Once it has returned, hand them to lingering_drain. */
void lingering_watch(const struct lingering *lingering, struct pollfd *watched);
void lingering_drain(struct lingering *lingering, const struct pollfd *watched);
