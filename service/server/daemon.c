#include "server/daemon.h"

#include "server/head.h"

#include <microhttpd.h>

static void end_request(struct connection *connection)
{
    struct http_request *request = connection->request;
    if (!request)
        return;
    connection->request = NULL;
    request->connection = NULL;
    handler_of(request)->on_end(request);
}

static void *on_target(void *context, const char *target, struct MHD_Connection *mhd)
{
    struct server_loop *loop = context;
    struct connection *connection =
        MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    end_request(connection);
    struct http_request *request =
        http_new(&loop->shared, loop->server->plan.handler->request_size, target ? target : "");
    request->connection = connection;
    connection->request = request;
    connection_await_client(connection);
    return request;
}

static enum MHD_Result on_progress(void *context, struct MHD_Connection *mhd, const char *url,
                                   const char *verb, const char *version, const char *data,
                                   size_t *size, void **pointer)
{
    (void)context, (void)mhd, (void)url;
    struct http_request *request = *pointer;
    const struct handler *handler = handler_of(request);
    if (request->was_suspended && !request->is_suspended)
        connection_handle_before_reading(request->connection, request->was_suspended = false);
    /* An answer that is queued on the first call closes the connection, so most wait for the last.
     */
    if (!request->verb) {
        head_read(request, verb, version);
        if (request->is_refused_early)
            handler->on_ready(request);
    } else if (request->is_answered) {
        return MHD_YES;
    } else if (*size) {
        request->received += *size;
        if (handler->on_body(request, (struct bytes){data, *size}))
            *size = 0;
        else
            request->received -= *size;
    } else if (!request->is_suspended) {
        handler->on_ready(request);
    }
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *mhd, void **pointer,
                         enum MHD_RequestTerminationCode why)
{
    (void)mhd;
    struct server_loop *loop = context;
    struct http_request *request = *pointer;
    if (!request)
        return;
    if (request->is_refused_early && why == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        lingering_add(&loop->lingering, request->connection->socket);
    connection_rest(request->connection);
    end_request(request->connection);
    *pointer = NULL;
}

static void on_connection(void *context, struct MHD_Connection *mhd, void **pointer,
                          enum MHD_ConnectionNotificationCode event)
{
    struct server_loop *loop = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *pointer = connection_new(&loop->connections, mhd);
    } else if (*pointer) {
        end_request(*pointer);
        connection_free(*pointer);
        loop->assigned--;
    }
}

/* Without libmicrohttpd's own thread, which stalls when exactly 128 or 256 sockets are ready. */
struct MHD_Daemon *daemon_start(struct server_loop *loop)
{
    const struct server *server = loop->server;
    bool is_secure = server->certificate.data != NULL;
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (char *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET;
    return MHD_start_daemon(
        flags | (is_secure ? MHD_USE_TLS : 0), 0, NULL, NULL, on_progress, loop,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, loop, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
        loop, MHD_OPTION_NOTIFY_CONNECTION, on_connection, loop, MHD_OPTION_CONNECTION_LIMIT,
        server->cap.most_open, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        server->plan.handler->connection_bytes, MHD_OPTION_ARRAY,
        is_secure ? secure : &secure[COUNT(secure) - 1], MHD_OPTION_END);
}
