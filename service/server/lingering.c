#include "server/lingering.h"

#include "base/instant.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LINGER_MS = 5000
};

void lingering_add(struct lingering *lingering, int socket)
{
    if (lingering->count == LINGERING_LIMIT)
        return;
    lingering->list[lingering->count].socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    lingering->list[lingering->count++].until = monotonic_ms() + LINGER_MS;
}

void lingering_watch(const struct lingering *lingering, struct pollfd *watched)
{
    for (size_t i = 0; i < lingering->count; i++)
        watched[i] = (struct pollfd){lingering->list[i].socket, POLLIN, 0};
}

void lingering_drain(struct lingering *lingering, const struct pollfd *watched)
{
    char sink[1 << 16];
    for (size_t i = lingering->count; i-- > 0;) {
        int socket = lingering->list[i].socket;
        if (lingering->list[i].until > monotonic_ms() &&
            (!watched[i].revents || recv(socket, sink, sizeof sink, MSG_DONTWAIT) > 0))
            continue;
        close(socket);
        lingering->list[i] = lingering->list[--lingering->count];
    }
}
