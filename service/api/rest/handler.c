#include "api/rest/handler.h"

#include "access/subject.h"
#include "api/rest/head.h"
#include "api/rest/response.h"
#include "api/rest/rest.h"
#include "base/instant.h"
#include "base/json_walk.h"
#include "call/owner.h"
#include "store/rollback.h"
#include "workers/cost.h"

#include <sys/param.h>

enum {
    CONNECTION_BYTES = 16 << 10
};

static void finish_now(struct exchange *exchange)
{
    REQUEST_OF(exchange, exchange)->stage = STAGE_ANSWERED;
}

static size_t cost_of(const struct request *request, struct bytes data)
{
    size_t values = request->route->body == BODY_FILE ? 0 : json_count_values(data);
    return cost_of_bytes(data.size) + cost_of_values(values);
}

static void take_body(struct request *request, struct bytes data)
{
    struct http_request *http = &request->http;
    struct exchange *exchange = &request->exchange;
    if (http->received > head_body_limit(request))
        http_refuse(http, &problem_too_large, NULL);
    if (!request->route || request->route->body == BODY_NONE)
        return;
    if (exchange->upload && !http->refusal) {
        http_credit_upload(http, data.size);
        spool_write(exchange->upload, data);
        return;
    }
    http_keep_body(http, &exchange->body, data);
    if (exchange->body.size > SMALL_BYTES)
        request->body_cost +=
            cost_of(request, request->body_cost ? data : buffer_bytes(&exchange->body));
}

static void finish_screening(struct request *request)
{
    request->stage = STAGE_SCREENED;
    /* Before the token's fault: the token may be among what was lost. */
    if (request->route && !request->route->open && !request->route->survives_outage &&
        rollback_is_found(request->exchange.service->pool))
        http_refuse(&request->http, &problem_database_rolled_back, NULL);
    else if (request->check.problem)
        http_refuse(&request->http, request->check.problem, NULL);
    if (request->http.refusal || !request->route || request->route->body != BODY_STREAM)
        return;
    /* The method checks this too, but only after the stream has gone to disk. */
    if (principal_allows(&request->exchange.principal, route_method(request->route)->scope))
        request->exchange.upload = spool_new();
    else
        http_refuse(&request->http, &problem_forbidden, NULL);
}

static void resume_screened(struct loop_task *task)
{
    struct request *request = REQUEST_OF(task, task);
    finish_screening(request);
    http_resume(&request->http);
}

static void on_checked(struct token_check *check)
{
    struct request *request = REQUEST_OF(check, check);
    request->task.run = resume_screened;
    loop_queue_push(&request->http.loop->queue, &request->task);
}

/* False if the request has to wait for its token to be looked up. */
static bool screen(struct request *request)
{
    if (request->stage != STAGE_ROUTED)
        return true;
    if (!request->http.refusal && request->route && !request->route->open) {
        request->check = (struct token_check){&request->exchange, request->route->survives_outage,
                                              request->route->finishes_claims, on_checked};
        if (!token_cache_check(&request_api(request)->tokens, &request->check)) {
            http_suspend(&request->http);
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
    exchange->finish = waiting_take_answer;
    http_suspend(&request->http);
    request->parsing.run = enter_door;
    if (exchange->body.size <= SMALL_BYTES) {
        enter_door(&request->parsing, NULL);
        return;
    }
    request->parsing.owner = owner_of(exchange->principal.tenant, NULL);
    if (!lane_submit(exchange->service->lanes[LANE_PARSING], &request->parsing))
        exchange_refuse(exchange, &problem_unavailable, NULL);
}

static void answer_refusal(struct request *request)
{
    struct exchange *exchange = &request->exchange;
    const char *reason = subject_loss_reason(request->http.refusal);
    if (reason) {
        struct outcome outcome = {0};
        outcome_fail(&outcome, request->http.refusal);
        outcome.details = json_pack("{ss}", "reason", reason);
        exchange_answer(exchange, &outcome);
    } else if (request->http.refusal != &problem_too_large) {
        exchange_refuse(exchange, request->http.refusal, request->http.refusal_message);
    } else if (request->route && request->route->refuse_size) {
        request->route->refuse_size(exchange);
    } else {
        auto_free char *message =
            memory_format("The body is larger than %zu bytes.", head_body_limit(request));
        exchange_refuse(exchange, request->http.refusal, message);
    }
}

/* The reply takes over what the request holds, and may exceed that by a little for nothing. */
static bool charge_reply(struct request *request)
{
    size_t size = request->exchange.reply.body.size;
    /* A page has changed nothing, so it can be refused if too many lie unread already. */
    if (request->reserved && !request->http.received)
        http_charge(&request->http, 0, PACE_CLIENT);
    /* A small one holds nothing, or the refusals of others would keep a large body from its turn.
     */
    size_t held = size <= SMALL_BYTES ? 0 : request->http.charge.bytes;
    return http_charge(&request->http, size <= held + SMALL_BYTES ? MIN(size, held) : size,
                       PACE_CLIENT);
}

/* JMAP puts each call's error inside a 200, but its clients slow down for the status. So a request
 * of which nothing was let through is refused whole. */
static void settle_rate(struct request *request)
{
    if (!rate_use_settle(&request->exchange.rate_use) && !request->http.refusal &&
        request->route->topic == TOPIC_JMAP)
        request_replace_reply(request, &problem_rate_limited, NULL);
}

static void send_reply(struct request *request)
{
    struct exchange *exchange = &request->exchange;
    exchange->finish = finish_now;
    if (request->stage != STAGE_ANSWERED && request->http.refusal)
        answer_refusal(request);
    else if (request->stage != STAGE_ANSWERED)
        exchange->reply.status = 204;
    settle_rate(request);
    buffer_free(&exchange->body);
    if (!charge_reply(request)) {
        http_charge(&request->http, 0, PACE_CLIENT);
        request_replace_reply(request, &problem_unavailable,
                              "Too many large answers are in progress. Send it again.");
    }
    request_respond(request);
}

static void check_whole(struct request *request)
{
    /* A slow upload must not carry a token past its end. */
    const struct problem *expired = token_expiry_problem(&request->exchange.principal);
    if (http_drain_is_over(&request->http, monotonic_ms()))
        http_refuse(&request->http, &problem_unavailable, NULL);
    else if (expired)
        http_refuse(&request->http, expired, NULL);
    /* Only now does the body cost more than its bytes, so a stalled upload holds no more. */
    else if (!http_charge(&request->http, request->body_cost, PACE_SERVICE))
        http_refuse_for_room(&request->http);
}

static bool on_body(struct http_request *http, struct bytes data)
{
    struct request *request = (struct request *)http;
    if (!screen(request))
        return false;
    take_body(request, data);
    return true;
}

static void on_ready(struct http_request *http)
{
    struct request *request = (struct request *)http;
    if (!screen(request))
        return;
    if (request->stage != STAGE_ANSWERED && !http->refusal)
        check_whole(request);
    if (request->stage == STAGE_ANSWERED || http->refusal || request->is_preflight ||
        request->is_ping)
        send_reply(request);
    else
        dispatch(request);
}

static void on_end(struct http_request *http)
{
    waiting_leave((struct request *)http);
    request_free((struct request *)http);
}

static int64_t due(struct loop *loop)
{
    return waiting_due(&((struct api *)loop->context)->waiting);
}

static void run(struct loop *loop, bool is_readable)
{
    (void)is_readable;
    waiting_advance(&((struct api *)loop->context)->waiting);
}

const struct handler api_handler = {
    .name = "api",
    .request_size = sizeof(struct request),
    .connection_bytes = CONNECTION_BYTES,
    .on_header = head_take_header,
    .on_folded = head_take_folded,
    .on_head = head_finish,
    .on_body = on_body,
    .on_ready = on_ready,
    .on_end = on_end,
    .due = due,
    .run = run,
};

struct api *api_new(struct service *service)
{
    struct api *api = memory_new(sizeof *api);
    *api = (struct api){service, {service, PTHREAD_MUTEX_INITIALIZER}};
    return api;
}

void api_start(struct api *api, size_t connections)
{
    waiting_start(&api->waiting, api->service, connections);
}

void api_free(struct api *api)
{
    waiting_free(&api->waiting);
    token_cache_free(&api->tokens);
    free(api);
}
