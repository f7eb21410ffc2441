#include "proxy/sockets.h"

#include "base/memory.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    EVENTS_AT_ONCE = 256
};

struct watch {
    uint32_t events; /* As epoll has them. 0 if it does not know the socket. */
    bool is_wanted;
    /* The others belong to name lookups, and libcurl closes them without telling. */
    bool is_connection;
    int local_port; /* 0 until it has been asked for. */
};

static struct watch *watch_of(struct sockets *sockets, curl_socket_t socket)
{
    while (sockets->watches.size <= (size_t)socket * sizeof(struct watch))
        buffer_add(&sockets->watches, BYTES_OF((struct watch){0}));
    return (struct watch *)sockets->watches.data + socket;
}

static void set_events(struct sockets *sockets, curl_socket_t socket, uint32_t events)
{
    struct watch *watch = watch_of(sockets, socket);
    int change = watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (events != watch->events)
        epoll_ctl(sockets->descriptor, events ? change : EPOLL_CTL_DEL, socket,
                  &(struct epoll_event){events, {.fd = socket}});
    watch->events = events;
}

static int on_wanted(CURL *easy, curl_socket_t socket, int wanted, void *context, void *unused)
{
    (void)easy, (void)unused;
    struct watch *watch = watch_of(context, socket);
    watch->is_wanted = wanted != CURL_POLL_REMOVE;
    if (watch->is_wanted)
        set_events(context, socket,
                   (wanted & CURL_POLL_IN ? EPOLLIN : 0U) |
                       (wanted & CURL_POLL_OUT ? EPOLLOUT : 0U));
    else if (!watch->is_connection)
        set_events(context, socket, 0);
    return 0;
}

static int on_opened(void *context, curl_socket_t socket, curlsocktype purpose)
{
    (void)purpose;
    *watch_of(context, socket) = (struct watch){.is_connection = true};
    return CURL_SOCKOPT_OK;
}

static int on_closing(void *context, curl_socket_t socket)
{
    set_events(context, socket, 0);
    *watch_of(context, socket) = (struct watch){0};
    return close(socket);
}

void sockets_open(struct sockets *sockets, CURLM *multi)
{
    *sockets = (struct sockets){epoll_create1(EPOLL_CLOEXEC), multi};
    sockets->by_port = memory_zeroed(UINT16_MAX + 1, sizeof *sockets->by_port);
    memory_require(sockets->descriptor >= 0);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_wanted);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, sockets);
}

void sockets_close(struct sockets *sockets)
{
    close(sockets->descriptor);
    buffer_free(&sockets->watches);
    free(sockets->by_port);
}

void sockets_follow(struct sockets *sockets, CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_opened);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, sockets);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, on_closing);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, sockets);
}

static int port_of(struct sockets *sockets, int socket)
{
    struct watch *watch = watch_of(sockets, socket);
    struct sockaddr_in6 address = {0}; /* IPv4 has its port in the same place. */
    if (watch->is_connection && !watch->local_port &&
        !getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address}))
        watch->local_port = ntohs(address.sin6_port);
    return watch->local_port;
}

/* Before a request, libcurl names its connection only by the ports. */
bool sockets_is_closed(struct sockets *sockets, int local_port)
{
    if (local_port <= 0 || local_port > UINT16_MAX)
        return false;
    int *socket = &sockets->by_port[local_port];
    int count = (int)(sockets->watches.size / sizeof(struct watch));
    for (int next = 0; port_of(sockets, *socket) != local_port; *socket = next++)
        if (next == count)
            return false;
    return poll(&(struct pollfd){*socket, POLLRDHUP, 0}, 1, 0) > 0;
}

void sockets_run(struct sockets *sockets)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(sockets->descriptor, events, EVENTS_AT_ONCE, 0);
    for (int i = 0, running; i < count; i++) {
        if (watch_of(sockets, events[i].data.fd)->is_wanted)
            curl_multi_socket_action(sockets->multi, events[i].data.fd, 0, &running);
        else
            set_events(sockets, events[i].data.fd, 0);
    }
}
