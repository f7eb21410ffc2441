#include "cli/replica.h"

#include "access/subject.h"
#include "api/rest/handler.h"
#include "base/instant.h"
#include "base/log.h"
#include "base/metrics.h"
#include "cli/service.h"
#include "proxy/proxy.h"

#include <signal.h>

enum {
    LOG_START_MS = 100,
    LOG_STOP_MS = 10000,
};

struct replica {
    struct service service;
    struct budget budget;
    struct api *api;
    struct server *api_server;
    struct proxy *proxy; /* These two are NULL without an upstream. */
    struct server *proxy_server;
};

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

void replica_block_signals(void)
{
    sigset_t signals = stop_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static void hold(void *service)
{
    service_hold(service);
}

static void release(void *service)
{
    service_release(service);
}

static char *open_ports(struct replica *replica, const struct settings *settings)
{
    struct server_plan plan = {
        .handler = &api_handler,
        .context = replica->api,
        .settings = settings,
        .budget = &replica->budget,
        .address = settings->listen,
        .max_connections = settings->max_connections,
        .cores_per_loop = 2,
        .takes_tls = true,
        .before_round = hold,
        .after_round = release,
        .round_context = &replica->service,
    };
    char *error = subject_check_settings(settings);
    if (error || (error = server_open(&plan, &replica->api_server)) || !settings->proxy_upstream ||
        (error = proxy_new(settings, &replica->service, &replica->proxy)))
        return error;
    plan.handler = &proxy_handler;
    plan.context = replica->proxy;
    plan.address = settings->proxy_listen;
    plan.max_connections = proxy_max_connections(settings);
    plan.cores_per_loop = 1;
    plan.takes_tls = false;
    return server_open(&plan, &replica->proxy_server);
}

static void start(struct replica *replica, const struct settings *settings, struct vault *vault)
{
    log_start();
    service_start(&replica->service, settings, vault);
    api_start(replica->api, server_capacity(replica->api_server));
    if (replica->proxy) {
        proxy_start(replica->proxy);
        server_start(replica->proxy_server);
        log_event("proxy_listening", server_address(replica->proxy_server));
    }
}

static void stop(struct replica *replica)
{
    replica->service.draining = true;
    server_drain(replica->api_server);
    if (replica->proxy)
        server_drain(replica->proxy_server);
    log_event("draining", NULL);
    server_wait(replica->api_server);
    if (replica->proxy)
        server_wait(replica->proxy_server);
    service_stop(&replica->service);
    log_event("stopped", NULL);
    log_drain(LOG_STOP_MS);
}

char *replica_run(const struct settings *settings, struct vault *vault,
                  void (*on_listening)(const char *url, void *context), void *context)
{
    metrics_record(METRIC_START_TIME, NULL, NULL, (double)instant_now() / 1000);
    struct replica replica = {
        .budget = {PTHREAD_MUTEX_INITIALIZER, (size_t)settings->buffer_bytes}};
    replica.api = api_new(&replica.service);
    char *error = open_ports(&replica, settings);
    if (!error) {
        start(&replica, settings, vault);
        auto_free char *url = memory_format("%s://%s", settings->tls_cert ? "https" : "http",
                                            server_address(replica.api_server));
        log_event("listening", url);
        log_drain(LOG_START_MS); /* On a terminal, this comes before what the caller prints. */
        if (on_listening)
            on_listening(url, context);
        server_start(replica.api_server);
        const sigset_t signals = stop_signals();
        sigwait(&signals, &(int){0});
        stop(&replica);
    }
    server_close(replica.proxy_server);
    server_close(replica.api_server);
    proxy_free(replica.proxy);
    api_free(replica.api);
    return error;
}
