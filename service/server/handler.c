#include "server/handler.h"

#include "api/rest/rest.h"
#include "server/coding.h"
#include "server/head.h"
#include "server/response.h"

#include <sys/param.h>

enum {
    /* What a byte of a body comes to once it is parsed, copied, sealed and sent on. */
    COST_PER_BYTE = 4,
    /* What jansson spends on a value. Each is opened by one of a few characters. */
    COST_PER_VALUE = 128,
};

static void handle_before_reading(struct request *request, bool wanted)
{
    request->was_suspended = wanted;
    connection_handle_before_reading(request->mhd, wanted);
}

static void suspend(struct request *request)
{
    handle_before_reading(request, true);
    request_suspend(request);
}

static void on_answered(struct loop_task *task)
{
    waiting_take_answer(REQUEST_OF(task, answered));
}

static void finish_now(struct exchange *exchange)
{
    ((struct request *)exchange)->stage = STAGE_ANSWERED;
}

static void refuse_for_room(struct request *request)
{
    request_refuse(request, &problem_unavailable,
                   "Too many large requests are in progress. Send it again.");
}

static size_t cost_of(const struct request *request, struct bytes data)
{
    size_t values = 0;
    for (size_t i = 0; request->route->body != BODY_FILE && i < data.size; i++)
        values += data.data[i] == ',' || data.data[i] == '[' || data.data[i] == '{';
    return data.size * COST_PER_BYTE + values * COST_PER_VALUE;
}

static void take_body(struct request *request, struct bytes data)
{
    struct exchange *exchange = &request->exchange;
    if (request->received < sizeof request->opening)
        memcpy(request->opening + request->received, data.data,
               MIN(data.size, sizeof request->opening - request->received));
    request->received += data.size;
    if (request->received > head_body_limit(request))
        request_refuse(request, &problem_too_large, NULL);
    bool is_wanted = request->route && request->route->body != BODY_NONE;
    if (is_wanted && coding_is_evident(request))
        request_refuse(request, &problem_unsupported_encoding, NULL);
    if (is_wanted && !request->refusal) {
        connection_credit(request->connection, data.size);
        if (exchange->upload) {
            spool_write(exchange->upload, data);
            return;
        }
        buffer_add(&exchange->body, data);
        if (request->received > SMALL_BYTES) {
            request->body_cost +=
                cost_of(request, request->body_cost ? data : buffer_bytes(&exchange->body));
            if (!request_charge(request, request->received, PACE_CLIENT))
                refuse_for_room(request);
        }
    }
    if (request->refusal)
        request_drop_body(request);
}

static void finish_screening(struct request *request)
{
    request->stage = STAGE_SCREENED;
    if (request->check.problem)
        request_refuse(request, request->check.problem, NULL);
    if (request->refusal || !request->route || request->route->body != BODY_STREAM)
        return;
    /* The method checks this too, but only after the stream has gone to disk. */
    if (principal_allows(&request->exchange.principal, route_method(request->route)->scope))
        request->exchange.upload = spool_new();
    else
        request_refuse(request, &problem_forbidden, NULL);
}

static void on_checked(struct token_check *check)
{
    struct request *request = REQUEST_OF(check, check);
    finish_screening(request);
    request_resume(request);
}

/* False if the request has to wait for its token to be looked up. */
static bool screen(struct request *request)
{
    if (!request->refusal && request->route && !request->route->open) {
        request->check = (struct token_check){&request->exchange, request->route->survives_outage,
                                              request->route->finishes_claims, on_checked};
        if (!gate_check(&request->server->gate, &request->check)) {
            suspend(request);
            return false;
        }
    }
    finish_screening(request);
    return true;
}

static void enter_door(struct job *job, struct db *unused)
{
    (void)unused;
    struct request *request = REQUEST_OF(job, parsing);
    if (request->route->door)
        request->route->door(&request->exchange);
    else
        rest_call(&request->exchange, route_method(request->route), request->route->body);
}

static void dispatch(struct request *request)
{
    struct exchange *exchange = &request->exchange;
    exchange->finish = request_finish_later;
    suspend(request);
    request->parsing.run = enter_door;
    request->answered.run = on_answered;
    if (exchange->body.size <= SMALL_BYTES)
        enter_door(&request->parsing, NULL);
    else if (!lane_submit(exchange->service->lanes[LANE_PARSING], &request->parsing))
        exchange_refuse(exchange, &problem_unavailable, NULL);
}

static void answer_refusal(struct request *request)
{
    struct exchange *exchange = &request->exchange;
    if (request->refusal != &problem_too_large) {
        exchange_refuse(exchange, request->refusal, request->refusal_message);
    } else if (request->route && request->route->refuse_size) {
        request->route->refuse_size(exchange);
    } else {
        auto_free char *message =
            memory_format("The body is larger than %zu bytes.", head_body_limit(request));
        exchange_refuse(exchange, request->refusal, message);
    }
}

/* The reply takes over what the request holds, and may exceed that by a little for nothing. */
static bool charge_reply(struct request *request)
{
    size_t size = request->exchange.reply.body.size;
    /* A page has changed nothing, so it can be refused if too many lie unread already. */
    if (request->reserved && !request->received)
        request_charge(request, 0, PACE_CLIENT);
    /* A small one holds nothing, or the refusals of others would keep a large body from its turn.
     */
    size_t held = size <= SMALL_BYTES ? 0 : request->charge.bytes;
    return request_charge(request, size <= held + SMALL_BYTES ? MIN(size, held) : size,
                          PACE_CLIENT);
}

/* JMAP puts each call's error inside a 200, but its clients slow down for the status. So a request
 * of which nothing was let through is refused whole. */
static void settle_toll(struct request *request)
{
    if (!toll_settle(&request->exchange.toll) && !request->refusal &&
        request->route->topic == TOPIC_JMAP)
        request_replace_reply(request, &problem_rate_limited, NULL);
}

static enum MHD_Result send_reply(struct request *request)
{
    struct exchange *exchange = &request->exchange;
    exchange->finish = finish_now;
    if (request->stage != STAGE_ANSWERED && request->refusal)
        answer_refusal(request);
    else if (request->stage != STAGE_ANSWERED)
        exchange->reply.status = 204;
    else if (coding_explains_failure(request))
        request_replace_reply(request, &problem_unsupported_encoding, NULL);
    settle_toll(request);
    buffer_free(&exchange->body);
    if (!charge_reply(request)) {
        request_charge(request, 0, PACE_CLIENT);
        request_replace_reply(request, &problem_unavailable,
                              "Too many large answers are in progress. Send it again.");
    }
    request->stage = STAGE_SENT;
    return response_send(request);
}

static void check_whole(struct request *request)
{
    /* A slow upload must not carry a token past its end. */
    const struct problem *expired = gate_check_expiry(&request->exchange.principal);
    if (expired)
        request_refuse(request, expired, NULL);
    /* Only now does the body cost more than its bytes, so a stalled upload holds no more. */
    else if (!request_charge(request, request->body_cost, PACE_SERVICE))
        refuse_for_room(request);
}

enum MHD_Result handler_advance(void *context, struct MHD_Connection *mhd, const char *url,
                                const char *verb, const char *version, const char *data,
                                size_t *size, void **pointer)
{
    (void)mhd;
    (void)url;
    struct request *request = *pointer;
    if (request->was_suspended)
        handle_before_reading(request, false);
    if (((struct server *)context)->closing)
        request_refuse(request, &problem_unavailable, NULL);
    /* A reply queued on the first call closes the connection, so most wait for the last. */
    if (request->stage == STAGE_NEW) {
        request->stage = STAGE_ROUTED;
        head_read(request, verb, version);
        return request->refused_early ? send_reply(request) : MHD_YES;
    }
    if (request->stage == STAGE_SENT || (request->stage == STAGE_ROUTED && !screen(request)))
        return MHD_YES;
    if (*size) {
        take_body(request, (struct bytes){data, *size});
        *size = 0;
        return MHD_YES;
    }
    if (request->stage != STAGE_ANSWERED && !request->refusal)
        check_whole(request);
    if (request->stage == STAGE_ANSWERED || request->refusal || request->is_preflight ||
        request->is_ping)
        return send_reply(request);
    dispatch(request);
    return MHD_YES;
}

void *handler_begin(void *server, const char *target, struct MHD_Connection *mhd)
{
    return request_new(server, mhd, target);
}

void handler_end(void *context, struct MHD_Connection *mhd, void **pointer,
                 enum MHD_RequestTerminationCode why)
{
    (void)mhd;
    struct server *server = context;
    struct request *request = *pointer;
    if (!request)
        return;
    if (request->refused_early && why == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        lingering_add(&server->lingering, request->connection->socket);
    connection_rest(request->connection);
    request_free(request);
    *pointer = NULL;
}

void handler_notify(void *context, struct MHD_Connection *mhd, void **pointer,
                    enum MHD_ConnectionNotificationCode event)
{
    struct server *server = context;
    struct connection *connection = *pointer;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        int socket = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *pointer = connection_new(&server->connections, socket);
    } else if (connection) {
        request_free(connection->request);
        connection_free(connection);
    }
}
