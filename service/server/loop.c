#include "server/loop.h"

#include "base/instant.h"
#include "base/log.h"
#include "server/state.h"

#include <errno.h>
#include <microhttpd.h>
#include <sys/param.h>

enum {
    TICK_MS = 100,
    ACCEPT_PAUSE_MS = 100,
};

enum watched {
    WATCH_HTTP,
    WATCH_QUEUE,
    WATCH_HANDLER,
    WATCH_LISTENER,
    WATCH_LINGERING,
};

struct accepted {
    struct loop_task task; /* First, so that a pointer to it is one to the whole. */
    struct server_loop *loop;
    int socket;
    struct sockaddr_storage address;
    socklen_t size;
};

/* libmicrohttpd closes a socket that it does not take. */
static void add_connection(const struct accepted *accepted)
{
    if (MHD_add_connection(accepted->loop->daemon, accepted->socket,
                           (const struct sockaddr *)&accepted->address, accepted->size) != MHD_YES)
        accepted->loop->assigned--;
}

static void take_connection(struct loop_task *task)
{
    add_connection((struct accepted *)task);
    free(task);
}

static struct server_loop *least_loaded(const struct server *server)
{
    struct server_loop *least = server->loops;
    for (size_t i = 1; i < server->loop_count; i++)
        if (server->loops[i].assigned < least->assigned)
            least = &server->loops[i];
    return least;
}

static void accept_some(struct server *server)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct accepted next = {
            {.run = take_connection}, least_loaded(server), .size = sizeof next.address};
        next.socket = accept4(server->listener, (struct sockaddr *)&next.address, &next.size,
                              SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (next.socket < 0) {
            /* The listener stays readable while there is no descriptor or memory to accept with. */
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                server->accepts_again_at = monotonic_ms() + ACCEPT_PAUSE_MS;
            return;
        }
        next.loop->assigned++;
        if (next.loop == server->loops) {
            add_connection(&next);
            continue;
        }
        struct accepted *kept = memory_new(sizeof next);
        *kept = next;
        loop_queue_push(&next.loop->shared.queue, &kept->task);
    }
}

static void await_events(struct server_loop *loop, struct pollfd *watched, int64_t until)
{
    const struct server *server = loop->server;
    const struct handler *handler = server->plan.handler;
    int64_t now = monotonic_ms();
    bool accepts = loop == server->loops && !server->drain_until && server->accepts_again_at <= now;
    watched[WATCH_HTTP] = (struct pollfd){
        MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0};
    watched[WATCH_QUEUE] = (struct pollfd){loop->shared.queue.descriptor, POLLIN, 0};
    watched[WATCH_HANDLER] = (struct pollfd){loop->shared.descriptor, POLLIN, 0};
    watched[WATCH_LISTENER] = (struct pollfd){accepts ? server->listener : -1, POLLIN, 0};
    lingering_watch(&loop->lingering, watched + WATCH_LINGERING);
    MHD_UNSIGNED_LONG_LONG wanted = TICK_MS;
    MHD_get_timeout(loop->daemon, &wanted);
    int64_t due = handler->due ? handler->due(&loop->shared) : until;
    uint64_t left = (uint64_t)MAX(MIN(due, until) - now, 0);
    poll(watched, WATCH_LINGERING + loop->lingering.count, (int)MIN(wanted, left));
}

static void run_round(struct server_loop *loop, int64_t until)
{
    const struct server_plan *plan = &loop->server->plan;
    struct pollfd watched[WATCH_LINGERING + LINGERING_LIMIT];
    await_events(loop, watched, until);
    loop->shared.drain_until = loop->server->drain_until;
    lingering_drain(&loop->lingering, watched + WATCH_LINGERING);
    if (watched[WATCH_LISTENER].revents)
        accept_some(loop->server);

    plan->before_round(plan->round_context);
    if (watched[WATCH_QUEUE].revents)
        loop_queue_run(&loop->shared.queue);
    if (plan->handler->run)
        plan->handler->run(&loop->shared, watched[WATCH_HANDLER].revents);
    MHD_run(loop->daemon);
    plan->after_round(plan->round_context);
    log_flush(&loop->shared.log);
}

/* Stopping with a suspended connection would abort the process, so the drain leaves those to the
 * handler. That wait ends because all work has a deadline of its own. */
static void tick(struct server_loop *loop, int64_t now)
{
    const struct handler *handler = loop->server->plan.handler;
    connections_cut_overdue(&loop->connections, now);
    for (struct http_request *each = LIST_FIRST(&loop->requests), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (each->connection && !each->is_suspended && http_drain_is_over(each, now))
            http_cut(each);
        if (handler->on_tick)
            handler->on_tick(each, now);
    }
}

/* The loops end together, so that an open connection is answered for as long as any other. */
static bool has_drained(struct server_loop *loop)
{
    struct server *server = loop->server;
    bool is_done = loop->shared.drain_until && LIST_EMPTY(&loop->requests);
    if (is_done && !loop->is_done)
        server->loops_done++;
    if (!is_done && loop->is_done)
        server->loops_done--;
    loop->is_done = is_done;
    if (!is_done || server->loops_done < server->loop_count)
        return false;
    for (size_t i = 0; i < server->loop_count; i++)
        loop_queue_wake(&server->loops[i].shared.queue);
    return true;
}

void *loop_run(void *context)
{
    struct server_loop *loop = context;
    int64_t next_tick = 0;
    while (!has_drained(loop)) {
        run_round(loop, next_tick);
        int64_t now = monotonic_ms();
        if (now >= next_tick) {
            next_tick = now + TICK_MS;
            tick(loop, now);
        }
    }
    return NULL;
}
