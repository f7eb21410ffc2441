#include "server/server.h"

#include "api/operations/service.h"
#include "base/file.h"
#include "base/instant.h"
#include "base/log.h"
#include "server/handler.h"
#include "server/listener.h"
#include "server/state.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    TICK_MS = 250,
    TOKEN_IDLE_MS = 300000,
    CONNECTION_MEMORY = 16 << 10, /* Also the limit for a request's line and headers. */
    LOG_START_MS = 100,
    LOG_STOP_MS = 10000,
};

enum watched {
    WATCH_HTTP,
    WATCH_QUEUE,
    WATCH_SIGNALS,
    WATCH_LINGERING,
};

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

void server_block_signals(void)
{
    sigset_t signals = stop_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
}

/* Waits for something to do. Returns whether a stop signal has come. */
static bool await_events(struct server *server, int signals)
{
    struct pollfd watched[WATCH_LINGERING + LINGERING_LIMIT];
    watched[WATCH_HTTP] = (struct pollfd){
        MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0};
    watched[WATCH_QUEUE] = (struct pollfd){server->queue.descriptor, POLLIN, 0};
    watched[WATCH_SIGNALS] = (struct pollfd){server->service->draining ? -1 : signals, POLLIN, 0};
    lingering_watch(&server->lingering, watched + WATCH_LINGERING);
    MHD_UNSIGNED_LONG_LONG timeout = TICK_MS;
    MHD_get_timeout(server->daemon, &timeout);
    int64_t until_waiters = MAX(waiting_due(&server->waiting) - monotonic_ms(), 0);
    poll(watched, WATCH_LINGERING + server->lingering.count,
         (int)MIN((int64_t)MIN(timeout, TICK_MS), until_waiters));
    lingering_drain(&server->lingering, watched + WATCH_LINGERING);
    if (watched[WATCH_QUEUE].revents)
        loop_queue_run(&server->queue);
    return watched[WATCH_SIGNALS].revents;
}

static void run_loop(struct server *server)
{
    struct service *service = server->service;
    sigset_t stop = stop_signals();
    int signals = signalfd(-1, &stop, SFD_CLOEXEC);
    int64_t next_tick = 0;
    int64_t drain_until = INT64_MAX;
    /* Stopping with a suspended connection would abort the process, so that wait has no limit here.
     * It ends because every job has a deadline of its own. */
    while (!service->draining || server->suspended || server->gate.lookups ||
           (server->requests && !server->closing)) {
        bool stopped = await_events(server, signals);
        waiting_advance(&server->waiting);
        service_hold(service);
        MHD_run(server->daemon);
        service_release(service);
        log_flush(&server->log);

        int64_t now = monotonic_ms();
        if (stopped) {
            log_event("draining", NULL);
            service->draining = true;
            drain_until = now + service->settings->drain_ms;
            close(MHD_quiesce_daemon(server->daemon));
        }
        server->closing = now >= drain_until;
        if (now >= next_tick) {
            next_tick = now + TICK_MS;
            connections_cut_overdue(&server->connections, now);
            gate_tidy(&server->gate, TOKEN_IDLE_MS);
        }
    }
    close(signals);
}

struct tls {
    struct buffer certificate;
    struct buffer key;
};

static void tls_free(struct tls *tls)
{
    buffer_free(&tls->certificate);
    buffer_free(&tls->key);
}

static char *tls_load(const struct settings *settings, struct tls *tls)
{
    if (!settings->tls_cert != !settings->tls_key)
        return memory_format("--tls-cert and --tls-key go together");
    if (settings->tls_cert && !file_read(settings->tls_cert, &tls->certificate))
        return memory_format("cannot read %s: %s", settings->tls_cert, strerror(errno));
    if (settings->tls_key && !file_read(settings->tls_key, &tls->key))
        return memory_format("cannot read %s: %s", settings->tls_key, strerror(errno));
    return NULL;
}

/* Without libmicrohttpd's own thread, which stalls when exactly 128 or 256 sockets are ready. */
static struct MHD_Daemon *start_daemon(struct server *server, const struct settings *settings,
                                       int listener, const struct tls *tls)
{
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, tls->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, tls->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (char *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    return MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (settings->tls_cert ? MHD_USE_TLS : 0), 0, NULL,
        NULL, handler_advance, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_URI_LOG_CALLBACK, handler_begin, server, MHD_OPTION_NOTIFY_COMPLETED,
        handler_end, server, MHD_OPTION_NOTIFY_CONNECTION, handler_notify, server,
        MHD_OPTION_CONNECTION_LIMIT, connections_plan(&server->connections, settings),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, MHD_OPTION_ARRAY,
        settings->tls_cert ? secure : &secure[COUNT(secure) - 1], MHD_OPTION_END);
}

char *server_run(const struct settings *settings, struct vault *vault, struct guest *guest,
                 void (*on_listening)(const char *url, void *context), void *context)
{
    CLEANUP(tls_free) struct tls tls = {0};
    int listener = -1;
    auto_free char *address = NULL;
    char *error = tls_load(settings, &tls);
    if (error || (error = listener_open(settings->listen, &listener, &address)))
        return error;
    struct service service;
    struct server server = {
        .service = &service,
        .gate = {&service, &server.queue},
        .budget = {PTHREAD_MUTEX_INITIALIZER, (size_t)settings->buffer_bytes},
    };
    server.daemon = start_daemon(&server, settings, listener, &tls);
    if (!server.daemon)
        return memory_format(
            "cannot start the HTTP server%s",
            settings->tls_cert ? ": the TLS certificate and key must be PEM files that match" : "");
    log_start();
    loop_queue_init(&server.queue);
    service_start(&service, settings, vault);
    waiting_start(&server.waiting, &server);
    if (guest)
        guest->start(guest, &service, &server.budget);
    auto_free char *url = memory_format("%s://%s", settings->tls_cert ? "https" : "http", address);
    log_event("listening", url);
    log_drain(LOG_START_MS); /* On a terminal, this line comes before what the caller prints. */
    if (on_listening)
        on_listening(url, context);

    run_loop(&server);

    MHD_stop_daemon(server.daemon);
    if (guest)
        guest->finish(guest);
    waiting_stop(&server.waiting);
    service_stop(&service);
    gate_tidy(&server.gate, 0);
    loop_queue_close(&server.queue);
    buffer_free(&server.log);
    log_event("stopped", NULL);
    log_drain(LOG_STOP_MS);
    return NULL;
}
