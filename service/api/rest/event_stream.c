#include "api/rest/event_stream.h"

#include "api/methods/start.h"
#include "api/push/events.h"
#include "api/rest/rest.h"
#include "base/instant.h"
#include "records/ledger/cursor.h"
#include "server/response.h"

#include <sys/param.h>

/* Clients skip it. It shows a proxy that the answer is alive, and us that a client has vanished. */
#define COMMENT ":\n\n"

enum {
    BLOCK = 512,
    LONGEST_SILENCE_MS = 30000, /* Where the client wants no pings. */
};

static void on_read(struct call *call)
{
    struct exchange *exchange = call->exchange;
    struct waiter *waiter = &REQUEST_OF(exchange, exchange)->waiter;
    struct reply *reply = &exchange->reply;
    if (!call->outcome.problem) {
        struct events_step step = events_write_step(&reply->body, call);
        waiter->wait =
            (struct wait_plan){!step.is_last, true, step.counter, step.ping_s * SECOND_MS};
        reply->status = 200;
        reply->content_type = EVENTS_MEDIA;
    }
    auto_outcome outcome = call->outcome;
    call->outcome = (struct outcome){0};
    free(call->context);
    call_free(call);
    if (waiter->is_streaming) {
        reply->error_code = outcome.problem ? outcome.problem->code : NULL;
    } else if (outcome.problem) {
        exchange_answer(exchange, &outcome);
        return;
    } else if (!reply->body.size) {
        buffer_text(&reply->body, COMMENT); /* Or the head might be held back on the way. */
    }
    exchange->finish(exchange);
}

/* NULL if the client has none. The caller frees it. */
static char *last_event_id(const struct request *request)
{
    const struct waiter *waiter = &request->waiter;
    struct buffer id = {0};
    if (waiter->is_streaming) {
        cursor_write_change(&id, request->exchange.service->vault, &waiter->watch.account,
                            waiter->seen);
        return id.data;
    }
    const char *given = request->exchange.headers[HEADER_LAST_EVENT_ID];
    return given && *given ? memory_text(given, strcspn(given, " \t")) : NULL;
}

void event_stream_door(struct exchange *exchange)
{
    json_t *args = rest_read_arguments(exchange, BODY_NONE, events_methods);
    if (!args)
        return;
    struct call *call = call_new(exchange, events_methods, args, on_read);
    call->id = call->context = last_event_id(REQUEST_OF(exchange, exchange));
    call_start(call);
}

static void break_silence(struct request *request)
{
    struct buffer *body = &request->exchange.reply.body;
    if (request->waiter.wait.period_ms)
        events_write_ping(body, request->waiter.wait.period_ms / SECOND_MS);
    else
        buffer_text(body, COMMENT);
}

static ssize_t read_events(struct http_request *http, uint64_t position, char *out, size_t size)
{
    (void)position;
    struct request *request = (struct request *)http;
    struct waiter *waiter = &request->waiter;
    struct buffer *body = &request->exchange.reply.body;
    size = MIN(size, body->size - waiter->streamed);
    if (size) {
        memcpy(out, body->data + waiter->streamed, size);
        waiter->streamed += size;
        waiter->due =
            monotonic_ms() + (waiter->wait.period_ms ? waiter->wait.period_ms : LONGEST_SILENCE_MS);
        return (ssize_t)size;
    }
    if (!waiter->wait.is_wanted)
        return READ_END;
    buffer_free(body);
    waiter->streamed = 0;
    waiting_park(request);
    return READ_LATER;
}

void event_stream_open(struct request *request)
{
    request->waiter.is_streaming = true;
    request->waiter.break_silence = break_silence;
    response_open_source(&request->http,
                         (struct response_source){read_events, UNKNOWN_LENGTH, BLOCK});
}
