#include "server/server.h"

#include "base/file.h"
#include "base/instant.h"
#include "server/daemon.h"
#include "server/listener.h"
#include "server/loop.h"

#include <errno.h>
#include <microhttpd.h>
#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MOST_LOOPS = 8, /* A container may see many more cores than it may use. */
    LEAST_CONNECTIONS_A_LOOP = 64,
};

/* By the cores, unless so few connections are allowed that a share of them is of no use. */
static size_t count_loops(const struct server_plan *plan)
{
    if (plan->settings->loops)
        return (size_t)plan->settings->loops;
    cpu_set_t cores;
    int64_t count = sched_getaffinity(0, sizeof cores, &cores)
                        ? MOST_LOOPS
                        : CPU_COUNT(&cores) / plan->cores_per_loop;
    count = MIN(count, plan->max_connections / LEAST_CONNECTIONS_A_LOOP);
    return (size_t)MAX(MIN(count, MOST_LOOPS), 1);
}

static char *load_tls(struct server *server)
{
    const struct settings *settings = server->plan.settings;
    if (!settings->tls_cert != !settings->tls_key)
        return memory_format("--tls-cert and --tls-key go together");
    if (!settings->tls_cert)
        return NULL;
    if (!file_read(settings->tls_cert, &server->certificate))
        return memory_format("cannot read %s: %s", settings->tls_cert, strerror(errno));
    if (!file_read(settings->tls_key, &server->key))
        return memory_format("cannot read %s: %s", settings->tls_key, strerror(errno));
    /* So that an empty file is a bad certificate, and not the absence of one. */
    buffer_text(&server->certificate, "");
    buffer_text(&server->key, "");
    return NULL;
}

static char *open_loops(struct server *server)
{
    const struct server_plan *plan = &server->plan;
    size_t count = count_loops(plan);
    connection_cap_init(&server->cap, plan->max_connections, count);
    server->loops = memory_zeroed(count, sizeof *server->loops);
    for (; server->loop_count < count; server->loop_count++) {
        struct server_loop *loop = &server->loops[server->loop_count];
        loop->shared = (struct loop){plan->context, .descriptor = -1, .budget = plan->budget};
        loop->server = server;
        if (!(loop->daemon = daemon_start(loop)))
            return memory_format("cannot start the HTTP server%s",
                                 server->certificate.data
                                     ? ": the TLS certificate and key must be PEM files that match"
                                     : "");
        connections_init(&loop->connections, &server->cap, plan->settings->request_timeout_ms);
        loop_queue_init(&loop->shared.queue);
        if (plan->handler->open)
            plan->handler->open(&loop->shared);
    }
    return NULL;
}

char *server_open(const struct server_plan *plan, struct server **out)
{
    struct server *server = memory_new(sizeof *server);
    *server = (struct server){*plan, .listener = -1};
    char *error = plan->takes_tls ? load_tls(server) : NULL;
    if (error || (error = listener_open(plan->address, &server->listener, &server->address)) ||
        (error = open_loops(server))) {
        server_close(server);
        return error;
    }
    *out = server;
    return NULL;
}

void server_start(struct server *server)
{
    for (size_t i = 0; i < server->loop_count; i++) {
        struct server_loop *loop = &server->loops[i];
        memory_require(!pthread_create(&loop->thread, NULL, loop_run, loop));
        pthread_setname_np(loop->thread, server->plan.handler->name);
    }
}

void server_drain(struct server *server)
{
    server->drain_until = monotonic_ms() + server->plan.settings->drain_ms;
    shutdown(server->listener, SHUT_RDWR);
    for (size_t i = 0; i < server->loop_count; i++)
        loop_queue_wake(&server->loops[i].shared.queue);
}

void server_wait(struct server *server)
{
    for (size_t i = 0; i < server->loop_count; i++)
        pthread_join(server->loops[i].thread, NULL);
    for (size_t i = 0; i < server->loop_count; i++) {
        struct server_loop *loop = &server->loops[i];
        loop_queue_run(&loop->shared.queue); /* Connections that it was given after its end. */
        MHD_stop_daemon(loop->daemon);
        loop->daemon = NULL;
    }
}

void server_close(struct server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < server->loop_count; i++) {
        struct server_loop *loop = &server->loops[i];
        if (loop->daemon)
            MHD_stop_daemon(loop->daemon);
        if (server->plan.handler->close)
            server->plan.handler->close(&loop->shared);
        loop_queue_close(&loop->shared.queue);
        buffer_free(&loop->shared.log);
    }
    if (server->listener >= 0)
        close(server->listener);
    buffer_free(&server->certificate);
    buffer_free(&server->key);
    free(server->loops);
    free(server->address);
    free(server);
}

const char *server_address(const struct server *server)
{
    return server->address;
}

size_t server_capacity(const struct server *server)
{
    return server->cap.limit;
}
