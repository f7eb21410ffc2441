#include "server/http.h"

#include "base/instant.h"
#include "server/state.h"

#include <microhttpd.h>
#include <poll.h>

struct http_request *http_new(struct loop *loop, size_t size, const char *target)
{
    struct http_request *request = memory_zeroed(1, size);
    request->loop = loop;
    request->started_us = monotonic_us();
    request->target = memory_text(target, strlen(target));
    request->length = NO_BODY;
    request->payer = (struct payer){"", ""};
    LIST_INSERT_HEAD(&loop_of(request)->requests, request, link);
    return request;
}

void http_free(struct http_request *request)
{
    http_charge(request, 0, PACE_SERVICE);
    LIST_REMOVE(request, link);
    free(request->verb);
    free(request->target);
    free(request->authority);
    free(request);
}

void http_refuse(struct http_request *request, const struct problem *problem, const char *message)
{
    if (request->refusal)
        return;
    request->refusal = problem;
    request->refusal_message = message;
}

void http_refuse_early(struct http_request *request, const struct problem *problem,
                       const char *message)
{
    if (!request->is_refused_early)
        request->refusal = NULL;
    http_refuse(request, problem, message);
    request->is_refused_early = request->is_last = true;
}

bool http_charge(struct http_request *request, size_t bytes, enum pace pace)
{
    return budget_charge(request->loop->budget, &request->charge, request->payer, bytes, pace);
}

void http_refuse_for_room(struct http_request *request)
{
    http_refuse(request, &problem_unavailable,
                "Too many large requests are in progress. Send it again.");
}

void http_keep_body(struct http_request *request, struct buffer *body, struct bytes data)
{
    size_t size = body->size + data.size;
    if (!request->refusal && size > SMALL_BYTES && !http_charge(request, size, PACE_CLIENT))
        http_refuse_for_room(request);
    if (request->refusal) {
        buffer_free(body);
        http_charge(request, 0, PACE_SERVICE);
        return;
    }
    http_credit_upload(request, data.size);
    buffer_add(body, data);
}

void http_credit_upload(struct http_request *request, size_t bytes)
{
    connection_credit(request->connection, bytes);
}

void http_credit_stream(struct http_request *request)
{
    if (!request->is_suspended)
        connection_await_client(request->connection);
}

void http_suspend(struct http_request *request)
{
    if (request->is_suspended)
        return;
    request->is_suspended = true;
    request->connection->deadline = 0;
    if (!request->is_answered) {
        request->was_suspended = true;
        connection_handle_before_reading(request->connection, true);
    }
    MHD_suspend_connection(request->connection->mhd);
}

void http_resume(struct http_request *request)
{
    if (!request->is_suspended)
        return;
    request->is_suspended = false;
    connection_await_client(request->connection);
    MHD_resume_connection(request->connection->mhd);
}

static void resume(struct loop_task *task)
{
    http_resume(OWNER_OF(task, struct http_request, resumption));
}

void http_resume_later(struct http_request *request)
{
    request->resumption.run = resume;
    loop_queue_push(&request->loop->queue, &request->resumption);
}

/* Without chunks, an orderly close is how an answer ends. Connecting to nothing sends a reset. */
void http_cut(struct http_request *request)
{
    int socket = request->connection->socket;
    const struct sockaddr nothing = {AF_UNSPEC};
    if (!request->is_http_1_0 || connect(socket, &nothing, sizeof nothing) != 0)
        shutdown(socket, SHUT_RDWR);
}

bool http_drain_is_over(const struct http_request *request, int64_t now)
{
    int64_t until = request->loop->drain_until;
    return until && now >= until + request->extra_drain_ms;
}

/* libmicrohttpd does not watch a suspended connection, so this asks the socket. */
static bool socket_shows(const struct http_request *request, short events)
{
    return poll(&(struct pollfd){request->connection->socket, events, 0}, 1, 0) > 0;
}

bool http_client_has_left(const struct http_request *request)
{
    return socket_shows(request, POLLRDHUP);
}

bool http_is_broken(const struct http_request *request)
{
    return socket_shows(request, 0);
}

const struct sockaddr *http_peer(const struct http_request *request)
{
    return MHD_get_connection_info(request->connection->mhd, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
        ->client_addr;
}
