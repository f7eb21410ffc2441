#include "api/rest/response.h"

#include "access/token.h"
#include "api/console/door.h"
#include "api/mcp/mcp.h"
#include "api/rest/event_stream.h"
#include "base/encoding.h"
#include "base/instant.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/trace.h"
#include "server/response.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    STREAM_BLOCK = 1 << 16,
    ACTOR_HASH_SHOWN = 8,
};

static ssize_t read_block(struct http_request *http, uint64_t position, char *out, size_t size)
{
    struct request *request = (struct request *)http;
    const struct reply *reply = &request->exchange.reply;
    if (reply->stream) {
        ssize_t read = spool_read(reply->stream, out, size);
        return read > 0 ? read : READ_BROKEN;
    }
    size = MIN(size, reply->body.size - position);
    memcpy(out, reply->body.data + position, size);
    return (ssize_t)size;
}

static void add_cors_headers(struct request *request)
{
    const struct exchange *exchange = &request->exchange;
    if (exchange->service->settings->allowed_origins)
        response_header(&request->http, "Vary", "Origin");
    if (!exchange_origin_is_listed(exchange))
        return;
    response_header(&request->http, "Access-Control-Allow-Origin",
                    exchange->headers[HEADER_ORIGIN]);
    response_header(&request->http, "Access-Control-Expose-Headers",
                    "ETag, Idempotent-Replayed, Retry-After, X-Request-Id, "
                    "Accept-Encoding, Allow, Content-Disposition, WWW-Authenticate");
    if (!request->is_preflight)
        return;
    response_header(&request->http, "Access-Control-Allow-Methods", request->allowed.data);
    response_header(&request->http, "Access-Control-Allow-Headers",
                    "Authorization, Content-Type, Idempotency-Key, If-Match, Semel-Actor, "
                    "MCP-Protocol-Version, Mcp-Method, Mcp-Name, If-None-Match, "
                    "Last-Event-ID, traceparent, tracestate");
    response_header(&request->http, "Access-Control-Max-Age", "600");
}

/* RFC 6750, 3.1: a request that had no token is told of no error. */
static void add_challenge(struct request *request)
{
    const struct exchange *exchange = &request->exchange;
    bool has_token = token_from_header(exchange->headers[HEADER_AUTHORIZATION]).data;
    auto_buffer challenge = {0};
    buffer_text(&challenge, has_token ? "Bearer error=\"invalid_token\"" : "Bearer");
    if (exchange->service->issuer && request->route && request->route->topic == TOPIC_MCP) {
        auto_free char *base = exchange_base_url(exchange);
        buffer_format(&challenge, "%s resource_metadata=\"%s" MCP_METADATA_PATH "\"",
                      has_token ? "," : "", base);
    }
    response_header(&request->http, "WWW-Authenticate", challenge.data);
}

static void add_headers(struct request *request)
{
    const struct reply *reply = &request->exchange.reply;
    if ((reply->body.size || reply->stream) && reply->status != 304)
        response_header(&request->http, "Content-Type",
                        reply->content_type ? reply->content_type : "application/json");
    response_header(&request->http, "Cache-Control", "no-store");
    response_header(&request->http, "X-Request-Id", request->exchange.request_id);
    if (request->waiter.is_streaming)
        response_header(&request->http, "X-Accel-Buffering", "no"); /* For nginx. */
    if (reply->file_name) {
        auto_free char *disposition =
            memory_format("attachment; filename=\"%s\"", reply->file_name);
        response_header(&request->http, "Content-Disposition", disposition);
    }
    if (reply->replayed)
        response_header(&request->http, "Idempotent-Replayed", "true");
    if (reply->retry_later)
        response_header(&request->http, "Retry-After", "1");
    if (reply->allow)
        response_header(&request->http, "Allow", reply->allow);
    if (reply->status == problem_unauthorized.status)
        add_challenge(request);
    if (reply->status == problem_unsupported_encoding.status)
        response_header(&request->http, "Accept-Encoding", "identity");
    if (reply->version) {
        auto_free char *tag = memory_format("\"%" PRId64 "\"", reply->version);
        response_header(&request->http, "ETag", tag);
    }
    for (const struct console_header *each = console_headers(request->route); each->name; each++)
        response_header(&request->http, each->name, each->value);
    add_cors_headers(request);
}

static void join(struct buffer *list, const char *word)
{
    buffer_text(list, list->size ? "," : "");
    buffer_text(list, word);
}

static void log_audit(struct buffer *line, const struct exchange *exchange)
{
    const struct audit *audit = &exchange->audit;
    auto_buffer text = {0};
    if (audit->has_account) {
        hex_encode(&text, (struct bytes){(const char *)&audit->account, ACTOR_HASH_SHOWN});
        log_text(line, "actor", text.data);
        buffer_truncate(&text, 0);
    }
    log_text(line, "entry_id", audit->has_entry ? audit->entry_id : NULL);
    for (size_t i = 0; i < COUNT(audit->events) && audit->events[i]; i++)
        join(&text, audit->events[i]);
    log_text(line, "event", text.size ? text.data : NULL);
    if (!audit->refused_ids)
        return;
    buffer_truncate(&text, 0);
    for (enum shape shape = 0; shape < SHAPE_STABLE; shape++)
        if (audit->refused_shapes & 1U << shape)
            join(&text, shape_name(shape));
    log_integer(line, "external_id_rejected", audit->refused_ids);
    log_text(line, "external_id_shapes", text.data);
    log_text(line, "external_id_surface", exchange->surface);
}

static void log_request(const struct request *request)
{
    const struct exchange *exchange = &request->exchange;
    struct buffer *line = &request->http.loop->log;
    int64_t duration = monotonic_us() - request->http.started_us;
    log_begin(line);
    log_text(line, "request_id", exchange->request_id);
    log_text(line, "route", exchange->surface);
    log_integer(line, "status", exchange->reply.status);
    log_integer(line, "duration_us", duration);
    log_text(line, "tenant", *exchange->principal.tenant ? exchange->principal.tenant : NULL);
    log_text(line, "token_id", *exchange->principal.token_id ? exchange->principal.token_id : NULL);
    struct trace_id trace;
    if (exchange->audit.has_entry && *exchange->audit.entry_trace.text)
        log_text(line, "trace_id", exchange->audit.entry_trace.text);
    else if (trace_read(exchange->headers[HEADER_TRACEPARENT], &trace))
        log_text(line, "trace_id", trace.text);
    log_text(line, "error", exchange->reply.error_code);
    log_audit(line, exchange);
    log_end(line);
    metrics_record(METRIC_REQUESTS, exchange->surface, metrics_status_label(exchange->reply.status),
                   1);
    metrics_record(METRIC_DURATION, exchange->surface, NULL,
                   (double)(duration - request->waiter.waited_us) / 1e6);
}

/* The request owns the body or the stream, and outlives the sending. */
void request_respond(struct request *request)
{
    const struct reply *reply = &request->exchange.reply;
    uint64_t size = reply->stream ? spool_size(reply->stream) : reply->body.size;
    if (request->waiter.wait.is_wanted)
        event_stream_open(request);
    else if (reply->stream || size > SMALL_BYTES)
        response_open_source(&request->http,
                             (struct response_source){read_block, (int64_t)size, STREAM_BLOCK});
    else
        response_open(&request->http, buffer_bytes(&reply->body));
    add_headers(request);
    log_request(request);
    response_send(&request->http, reply->status);
}
