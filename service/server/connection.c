#include "server/connection.h"

#include "base/instant.h"
#include "base/memory.h"

#include <linux/sockios.h>
#include <microhttpd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    SPARE_DESCRIPTORS = 256,
    LEAST_SURPLUS = 64, /* Taken from the spare descriptors, if there are no others. */
    MOST_SURPLUS = 1024,
    /* A connection that was cut stays open until libmicrohttpd's next round. Without room for
     * those it would refuse new ones. */
    CLOSING_ROOM = 3 * ACCEPTS_AT_ONCE,
    IDLE_TIMEOUT_MS = 75000,
    SLOWEST_BYTES_PER_MS = 16,
    UNREACHED_TIMEOUT_S = 86400,
};

void connection_cap_init(struct connection_cap *cap, int64_t wanted, size_t loops)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    size_t usable = MAX(files.rlim_max, 2UL * SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS;
    cap->limit = MIN((size_t)wanted, usable);
    size_t surplus = MAX(MIN(usable - cap->limit, MOST_SURPLUS), LEAST_SURPLUS);
    cap->surplus_per_loop = surplus / loops;
    cap->most_open = (unsigned)(cap->limit + surplus + CLOSING_ROOM);
}

void connections_init(struct connections *all, struct connection_cap *cap, int64_t timeout_ms)
{
    *all =
        (struct connections){cap, .free_surplus = cap->surplus_per_loop, .timeout_ms = timeout_ms};
    TAILQ_INIT(&all->surplus);
}

static void leave_place(struct connection *connection)
{
    struct connections *all = connection->all;
    if (connection->place == PLACE_ADMITTED) {
        all->cap->admitted--;
    } else if (connection->place == PLACE_SURPLUS) {
        TAILQ_REMOVE(&all->surplus, connection, surplus_link);
        all->free_surplus++;
    }
    connection->place = PLACE_NONE;
}

bool connection_admit(struct connection *connection)
{
    if (connection->place == PLACE_ADMITTED)
        return true;
    struct connection_cap *cap = connection->all->cap;
    size_t admitted = cap->admitted;
    do {
        if (admitted >= cap->limit)
            return false;
    } while (!atomic_compare_exchange_weak(&cap->admitted, &admitted, admitted + 1));
    leave_place(connection);
    connection->place = PLACE_ADMITTED;
    return true;
}

/* The oldest gives way, or silent sockets could fill the surplus too and shut a probe out. */
static void join_surplus(struct connection *connection)
{
    struct connections *all = connection->all;
    if (!all->free_surplus) {
        struct connection *oldest = TAILQ_FIRST(&all->surplus);
        shutdown(oldest->socket, SHUT_RDWR);
        leave_place(oldest);
    }
    TAILQ_INSERT_TAIL(&all->surplus, connection, surplus_link);
    all->free_surplus--;
    connection->place = PLACE_SURPLUS;
}

struct connection *connection_new(struct connections *all, struct MHD_Connection *mhd)
{
    int socket = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct connection *connection = memory_new(sizeof *connection);
    *connection = (struct connection){.all = all, .mhd = mhd, .socket = socket};
    connection_await_client(connection);
    LIST_INSERT_HEAD(&all->open, connection, link);
    if (!connection_admit(connection))
        join_surplus(connection);
    return connection;
}

void connection_free(struct connection *connection)
{
    leave_place(connection);
    LIST_REMOVE(connection, link);
    free(connection);
}

void connection_rest(struct connection *connection)
{
    connection->deadline = monotonic_ms() + IDLE_TIMEOUT_MS;
    connection->sent = connection->delivered = 0;
    connection->is_stream = false;
}

void connection_handle_before_reading(struct connection *connection, bool wanted)
{
    MHD_set_connection_option(connection->mhd, MHD_CONNECTION_OPTION_TIMEOUT,
                              wanted ? (unsigned)UNREACHED_TIMEOUT_S : 0U);
}

void connection_await_client(struct connection *connection)
{
    connection->deadline = monotonic_ms() + connection->all->timeout_ms;
}

/* Never more than one timeout ahead, so that a quick start buys no time for a stall. */
void connection_credit(struct connection *connection, uint64_t bytes)
{
    connection->deadline = MIN(connection->deadline + (int64_t)(bytes / SLOWEST_BYTES_PER_MS),
                               monotonic_ms() + connection->all->timeout_ms);
}

/* The kernel takes megabytes of an answer at once and asks for more only rarely, so what it still
 * holds must be left out to see a slow reader's progress. */
static void credit_reader(struct connection *connection)
{
    int unread = 0;
    if (!connection->sent || !connection->deadline)
        return;
    ioctl(connection->socket, SIOCOUTQ, &unread);
    if (connection->sent <= connection->delivered + (uint64_t)unread)
        return;
    uint64_t delivered = connection->sent - (uint64_t)unread;
    if (connection->is_stream)
        connection_await_client(connection);
    else
        connection_credit(connection, delivered - connection->delivered);
    connection->delivered = delivered;
}

/* libmicrohttpd's own timeout counts idleness only, so a client that drips bytes would never meet
 * it. */
void connections_cut_overdue(struct connections *all, int64_t now)
{
    struct connection *connection;
    LIST_FOREACH(connection, &all->open, link) {
        credit_reader(connection);
        if (connection->deadline && connection->deadline < now)
            shutdown(connection->socket, SHUT_RDWR);
    }
}
