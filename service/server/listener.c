#include "server/listener.h"

#include "base/buffer.h"

#include <errno.h>
#include <netdb.h>
#include <unistd.h>

enum {
    BACKLOG = 8192
};

static int bind_to(const struct addrinfo *place)
{
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -1;
    if (!setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
        !bind(listener, place->ai_addr, place->ai_addrlen) && !listen(listener, BACKLOG))
        return listener;
    int reason = errno;
    close(listener);
    errno = reason;
    return -1;
}

static char *name_of(int listener)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return address.ss_family == AF_INET6 ? memory_format("[%s]:%s", host, port)
                                         : memory_format("%s:%s", host, port);
}

char *listener_open(const char *address, int *socket, char **bound)
{
    const char *colon = strrchr(address, ':');
    char *end = NULL;
    if (!colon || !colon[1] || strtoul(colon + 1, &end, 10) > UINT16_MAX || *end)
        return memory_format("cannot listen on %s: give HOST:PORT, such as 127.0.0.1:8787",
                             address);
    size_t bracketed = *address == '[' && colon > address + 1;
    auto_free char *host =
        memory_text(address + bracketed, (size_t)(colon - address) - 2 * bracketed);
    struct addrinfo *places;
    int failure = getaddrinfo(
        *host ? host : NULL, colon + 1,
        &(struct addrinfo){.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM}, &places);
    if (failure)
        return memory_format("cannot listen on %s: %s", address, gai_strerror(failure));
    int listener = bind_to(places);
    char *error =
        listener < 0 ? memory_format("cannot listen on %s: %s", address, strerror(errno)) : NULL;
    freeaddrinfo(places);
    if (!error) {
        *socket = listener;
        *bound = name_of(listener);
    }
    return error;
}
