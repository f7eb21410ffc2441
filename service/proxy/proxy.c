#include "proxy/proxy.h"

#include "access/issuer.h"
#include "proxy/head.h"
#include "proxy/mcp_relay.h"
#include "proxy/relay.h"

#include <sys/param.h>

enum {
    /* A request's head, the copy that libmicrohttpd makes of its cookies, and the answer's head. */
    CONNECTION_BYTES = 3 * HEAD_LIMIT + (12 << 10),
};

static void open_loop(struct loop *loop)
{
    const struct settings *settings = ((struct proxy *)loop->context)->plan.settings;
    struct proxy_loop *state = loop->state = memory_zeroed(1, sizeof *state);
    upstream_open(&state->upstream, settings->proxy_upstream, settings->proxy_timeout_ms);
    loop->descriptor = state->upstream.sockets.descriptor;
}

static void close_loop(struct loop *loop)
{
    upstream_close(&((struct proxy_loop *)loop->state)->upstream);
    free(loop->state);
}

static int64_t due(struct loop *loop)
{
    return upstream_due(&((struct proxy_loop *)loop->state)->upstream);
}

static void run(struct loop *loop, bool is_readable)
{
    upstream_run(&((struct proxy_loop *)loop->state)->upstream, is_readable);
}

const struct handler proxy_handler = {
    .name = "proxy",
    .request_size = sizeof(struct proxy_request),
    .connection_bytes = CONNECTION_BYTES,
    .on_header = proxy_take_header,
    .on_head = proxy_finish_head,
    .on_body = relay_take_body,
    .on_ready = relay_advance,
    .on_end = relay_end,
    .on_tick = relay_check,
    .open = open_loop,
    .close = close_loop,
    .due = due,
    .run = run,
};

char *proxy_new(const struct settings *settings, struct service *service, struct proxy **out)
{
    memory_require(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    struct proxy *proxy = memory_zeroed(1, sizeof *proxy);
    proxy->service = service;
    proxy->gateway = (struct mcp_gateway){&mcp_relay_door,
                                          settings->mcp_window_ms,
                                          settings->proxy_max_call_ms,
                                          settings->mcp_ignore,
                                          {PTHREAD_MUTEX_INITIALIZER, settings->mcp_pass}};
    char *error = plan_read(settings, &proxy->plan);
    if (error)
        free(proxy);
    else
        *out = proxy;
    return error;
}

static const char *check_result(const struct service *service, const char *tenant,
                                struct bytes method, struct bytes result)
{
    CLEANUP(answer_free) struct answer answer = {0};
    if (strcmp(tenant, plan_tenant(service->settings)) != 0 ||
        !bytes_equal(method, bytes_from("proxy")) || answer_read(result, &answer))
        return NULL;
    return "The result of a proxy entry is {status, headers, body}, with a status from 200 to 999 "
           "as a number.";
}

void proxy_start(struct proxy *proxy)
{
    proxy->service->check_result = check_result;
    proxy->plan.issuer = issuer_start(proxy->plan.settings->proxy_oidc_issuer);
}

void proxy_free(struct proxy *proxy)
{
    if (!proxy)
        return;
    issuer_stop(proxy->plan.issuer);
    catalog_forget(&proxy->gateway.catalog);
    free(proxy);
}

/* Each connection's memory is touched whole, so the buffer budget also bounds their number. */
int64_t proxy_max_connections(const struct settings *settings)
{
    return MIN(settings->max_connections, settings->buffer_bytes / CONNECTION_BYTES);
}
