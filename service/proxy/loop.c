#include "proxy/loop.h"

#include "api/operations/service.h"
#include "base/instant.h"
#include "base/log.h"
#include "proxy/dealer.h"
#include "proxy/relay.h"

#include <sys/param.h>

enum {
    TICK_MS = 100,
    /* A request's head, the copy that libmicrohttpd makes of its cookies, and the answer's head. */
    CONNECTION_MEMORY = 3 * HEAD_LIMIT + (12 << 10),
};

enum watched {
    WATCH_HTTP,
    WATCH_QUEUE,
    WATCH_UPSTREAM,
    WATCH_LISTENER,
    WATCH_LINGERING,
};

static void await_events(struct proxy *proxy, int64_t next_tick)
{
    struct pollfd watched[WATCH_LINGERING + LINGERING_LIMIT];
    watched[WATCH_HTTP] = (struct pollfd){
        MHD_get_daemon_info(proxy->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0};
    watched[WATCH_QUEUE] = (struct pollfd){proxy->queue.descriptor, POLLIN, 0};
    watched[WATCH_UPSTREAM] = (struct pollfd){proxy->upstream.sockets.descriptor, POLLIN, 0};
    watched[WATCH_LISTENER] = dealer_watch(proxy->dealer);
    lingering_watch(&proxy->lingering, watched + WATCH_LINGERING);
    MHD_UNSIGNED_LONG_LONG wanted = TICK_MS;
    MHD_get_timeout(proxy->daemon, &wanted);
    int64_t left = MIN(next_tick, proxy->upstream.due) - monotonic_ms();
    if (left < 0 || !TAILQ_EMPTY(&proxy->upstream.changed))
        left = 0;
    poll(watched, WATCH_LINGERING + proxy->lingering.count, (int)MIN(wanted, (uint64_t)left));
    lingering_drain(&proxy->lingering, watched + WATCH_LINGERING);
    if (watched[WATCH_LISTENER].revents)
        dealer_deal(proxy->dealer);

    service_hold(proxy->service);
    if (watched[WATCH_QUEUE].revents)
        loop_queue_run(&proxy->queue);
    upstream_run(&proxy->upstream, watched[WATCH_UPSTREAM].revents);
    MHD_run(proxy->daemon);
    service_release(proxy->service);
    log_flush(&proxy->log);
}

static void tick(struct proxy *proxy, int64_t now)
{
    if (proxy->service->draining && !proxy->drain_until) {
        proxy->drain_until = now + proxy->plan.settings->drain_ms;
        if (proxy->dealer)
            dealer_close(proxy->dealer);
    }
    connections_cut_overdue(&proxy->connections, now);
    struct passage *passage;
    LIST_FOREACH(passage, &proxy->passages, link)
        relay_check(passage, now);
}

static void *run_loop(void *context)
{
    struct proxy *proxy = context;
    int64_t next_tick = 0;
    while (!proxy->drain_until || !LIST_EMPTY(&proxy->passages)) {
        await_events(proxy, next_tick);
        int64_t now = monotonic_ms();
        if (now >= next_tick) {
            next_tick = now + TICK_MS;
            tick(proxy, now);
        }
    }
    return NULL;
}

/* Each connection's memory is touched whole, so the buffer budget also bounds their number. */
void loop_open(struct proxy *proxy, const struct plan *plan, size_t count)
{
    struct settings limits = *plan->settings;
    int64_t in_all = MIN(limits.max_connections, limits.buffer_bytes / CONNECTION_MEMORY);
    limits.max_connections = (in_all + (int64_t)count - 1) / (int64_t)count;
    proxy->plan = *plan;
    proxy->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL,
        relay_advance, proxy, MHD_OPTION_URI_LOG_CALLBACK, relay_begin, proxy,
        MHD_OPTION_NOTIFY_COMPLETED, relay_end, proxy, MHD_OPTION_NOTIFY_CONNECTION, relay_notify,
        proxy, MHD_OPTION_CONNECTION_LIMIT, connections_plan(&proxy->connections, &limits),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, MHD_OPTION_END);
    memory_require(proxy->daemon);
    proxy->connections.free_surplus /= count;
    loop_queue_init(&proxy->queue);
    upstream_open(&proxy->upstream, limits.proxy_upstream, limits.proxy_timeout_ms);
}

void loop_start(struct proxy *proxy, struct service *service, struct budget *budget)
{
    proxy->service = service;
    proxy->budget = budget;
    memory_require(!pthread_create(&proxy->thread, NULL, run_loop, proxy));
    pthread_setname_np(proxy->thread, "proxy");
}

void loop_join(struct proxy *proxy)
{
    pthread_join(proxy->thread, NULL);
}

void loop_close(struct proxy *proxy)
{
    loop_queue_run(&proxy->queue); /* Connections that were dealt to it after its end. */
    MHD_stop_daemon(proxy->daemon);
    upstream_close(&proxy->upstream);
    loop_queue_close(&proxy->queue);
    buffer_free(&proxy->log);
}
