#include "server/presence.h"

#include "server/request.h"

#include <poll.h>
#include <sys/socket.h>

static int events_of(int socket)
{
    struct pollfd watched = {socket, POLLRDHUP, 0};
    return poll(&watched, 1, 0) > 0 ? watched.revents : 0;
}

/* A close and a half-close both arrive as a FIN. Only data tells them apart, because a closed
 * socket answers it with a reset. An urgent byte is such data, and stays out of the stream that the
 * client reads, under TLS too. There can be only one: a second would push the first into the
 * stream. It is a line feed, which HTTP parsers commonly skip if it does get there. */
bool presence_has_ended(int socket, bool *probed)
{
    int events = events_of(socket);
    if (events == POLLRDHUP && !*probed) {
        *probed = send(socket, "\n", 1, MSG_OOB | MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
        events = events_of(socket);
    }
    return events & (POLLERR | POLLHUP);
}

bool presence_is_gone(struct exchange *exchange, bool *probed)
{
    return presence_has_ended(REQUEST_OF(exchange, exchange)->connection->socket, probed);
}
