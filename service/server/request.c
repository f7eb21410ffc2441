#include "server/request.h"

#include "base/encoding.h"
#include "base/instant.h"

#include <microhttpd.h>
#include <poll.h>

/* libmicrohttpd does not watch a suspended connection, so this asks the socket. */
static bool client_left(struct exchange *exchange)
{
    struct pollfd socket = {((struct request *)exchange)->connection->socket, POLLRDHUP, 0};
    return poll(&socket, 1, 0) > 0;
}

void request_refuse(struct request *request, const struct problem *problem, const char *message)
{
    if (request->refusal)
        return;
    request->refusal = problem;
    request->refusal_message = message;
}

static void drop_reply(struct exchange *exchange, void (*finish)(struct exchange *exchange))
{
    buffer_free(&exchange->reply.body);
    exchange->reply = (struct reply){0};
    exchange->finish = finish;
}

static void stay(struct exchange *exchange)
{
    (void)exchange;
}

void request_replace_reply(struct request *request, const struct problem *problem,
                           const char *message)
{
    drop_reply(&request->exchange, stay);
    request->waiter.wish.waits = false;
    exchange_refuse(&request->exchange, problem, message);
}

void request_suspend(struct request *request)
{
    request->connection->deadline = 0;
    request->server->suspended++;
    MHD_suspend_connection(request->mhd);
}

void request_resume(struct request *request)
{
    connection_await_client(request->connection);
    request->server->suspended--;
    MHD_resume_connection(request->mhd);
}

void request_finish_later(struct exchange *exchange)
{
    struct request *request = (struct request *)exchange;
    loop_queue_push(&request->server->queue, &request->answered);
}

void request_enter_again(struct request *request)
{
    drop_reply(&request->exchange, request_finish_later);
    request->parsing.run(&request->parsing, NULL);
}

void request_set_header(struct request *request, enum header header, char *value)
{
    free(request->rewritten_headers[header]);
    request->exchange.headers[header] = request->rewritten_headers[header] = value;
}

bool request_charge(struct request *request, size_t bytes, enum pace pace)
{
    return budget_charge(&request->server->budget, &request->charge,
                         request->exchange.principal.token_id, bytes, pace);
}

static bool reserve(struct exchange *exchange, size_t bytes)
{
    struct request *request = (struct request *)exchange;
    size_t reserved = request->reserved + bytes;
    if (reserved > SMALL_BYTES &&
        !request_charge(request, request->body_cost + reserved, PACE_SERVICE))
        return false;
    request->reserved = reserved;
    return true;
}

void request_drop_body(struct request *request)
{
    buffer_free(&request->exchange.body);
    request_charge(request, 0, PACE_SERVICE);
}

struct request *request_new(struct server *server, struct MHD_Connection *mhd, const char *target)
{
    struct request *request = memory_new(sizeof *request);
    *request = (struct request){
        .exchange = {.service = server->service,
                     .surface = "unmatched",
                     .client_left = client_left,
                     .reserve = reserve},
        .server = server,
        .connection =
            MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        .mhd = mhd,
        .started_us = monotonic_us(),
        .target = target ? memory_text(target, strlen(target)) : memory_text("", 0),
    };
    auto_buffer id = {0};
    random_text(&id, (sizeof request->exchange.request_id - 1) / 4 * 3);
    memcpy(request->exchange.request_id, id.data, id.size);
    request_free(request->connection->request);
    request->connection->request = request;
    connection_await_client(request->connection);
    server->requests++;
    return request;
}

void request_free(struct request *request)
{
    if (!request)
        return;
    request->connection->request = NULL;
    request->server->requests--;
    if (request->waiter.leave)
        request->waiter.leave(request);
    request_drop_body(request);
    allowances_release(request->exchange.toll.allowances);
    spool_free(request->exchange.upload);
    spool_free(request->exchange.reply.stream);
    buffer_free(&request->exchange.reply.body);
    buffer_free(&request->allowed);
    for (size_t i = 0; i < HEADER_COUNT; i++)
        free(request->rewritten_headers[i]);
    free(request->path_id);
    free(request->target);
    free(request);
}
