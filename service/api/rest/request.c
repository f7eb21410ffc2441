#include "api/rest/request.h"

#include "base/encoding.h"

static bool client_left(struct exchange *exchange)
{
    return http_client_has_left(&REQUEST_OF(exchange, exchange)->http);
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
    request->waiter.wait.is_wanted = false;
    exchange_refuse(&request->exchange, problem, message);
}

void request_enter_again(struct request *request, void (*finish)(struct exchange *exchange))
{
    drop_reply(&request->exchange, finish);
    request->parsing.run(&request->parsing, NULL);
}

void request_set_header(struct request *request, enum header header, char *value)
{
    free(request->rewritten_headers[header]);
    request->exchange.headers[header] = request->rewritten_headers[header] = value;
}

static bool reserve(struct exchange *exchange, size_t bytes)
{
    struct request *request = REQUEST_OF(exchange, exchange);
    size_t reserved = request->reserved + bytes;
    if (reserved > SMALL_BYTES &&
        !http_charge(&request->http, request->body_cost + reserved, PACE_SERVICE))
        return false;
    request->reserved = reserved;
    return true;
}

void request_init(struct request *request)
{
    struct exchange *exchange = &request->exchange;
    exchange->service = request_api(request)->service;
    exchange->surface = "unmatched";
    exchange->client_left = client_left;
    exchange->reserve = reserve;
    request->http.payer = (struct payer){exchange->principal.tenant, exchange->principal.token_id};
    auto_buffer id = {0};
    random_text(&id, (sizeof exchange->request_id - 1) / 4 * 3);
    memcpy(exchange->request_id, id.data, id.size);
}

void request_free(struct request *request)
{
    buffer_free(&request->exchange.body);
    allowances_release(request->exchange.rate_use.allowances);
    spool_free(request->exchange.upload);
    spool_free(request->exchange.reply.stream);
    buffer_free(&request->exchange.reply.body);
    buffer_free(&request->allowed);
    for (size_t i = 0; i < HEADER_COUNT; i++)
        free(request->rewritten_headers[i]);
    free(request->path_id);
    http_free(&request->http);
}
