#include "server/response.h"

#include "api/console/door.h"
#include "api/rest/event_stream.h"
#include "base/encoding.h"
#include "base/instant.h"
#include "base/log.h"
#include "base/metrics.h"
#include "server/trace.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/param.h>

enum {
    STREAM_BLOCK = 1 << 16,
    ACTOR_HASH_SHOWN = 8,
};

/* A large answer goes out in blocks, which shows how far its reader has come. */
static ssize_t read_block(void *context, uint64_t position, char *out, size_t size)
{
    struct request *request = context;
    const struct reply *reply = &request->exchange.reply;
    request->connection->sent = position;
    if (reply->stream) {
        ssize_t read = spool_read(reply->stream, out, size);
        return read > 0 ? read : MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size = MIN(size, reply->body.size - position);
    memcpy(out, reply->body.data + position, size);
    return (ssize_t)size;
}

static void add_cors_headers(struct MHD_Response *response, const struct request *request)
{
    const struct exchange *exchange = &request->exchange;
    if (exchange->service->settings->allowed_origins)
        MHD_add_response_header(response, "Vary", "Origin");
    if (!exchange_origin_is_listed(exchange))
        return;
    MHD_add_response_header(response, "Access-Control-Allow-Origin",
                            exchange->headers[HEADER_ORIGIN]);
    MHD_add_response_header(response, "Access-Control-Expose-Headers",
                            "ETag, Idempotent-Replayed, Retry-After, X-Request-Id, "
                            "Accept-Encoding, Allow, Content-Disposition, WWW-Authenticate");
    if (!request->is_preflight)
        return;
    MHD_add_response_header(response, "Access-Control-Allow-Methods", request->allowed.data);
    MHD_add_response_header(response, "Access-Control-Allow-Headers",
                            "Authorization, Content-Type, Idempotency-Key, If-Match, Semel-Actor, "
                            "MCP-Protocol-Version, Mcp-Method, Mcp-Name, If-None-Match, "
                            "Last-Event-ID, traceparent, tracestate");
    MHD_add_response_header(response, "Access-Control-Max-Age", "600");
}

/* RFC 6750, 3.1: a request that had no token is told of no error. */
static const char *challenge_for(const char *authorization)
{
    bool has_token = authorization && !strncasecmp(authorization, "Bearer ", strlen("Bearer "));
    return has_token ? "Bearer error=\"invalid_token\"" : "Bearer";
}

static void add_headers(struct MHD_Response *response, const struct request *request)
{
    const struct reply *reply = &request->exchange.reply;
    if ((reply->body.size || reply->stream) && reply->status != MHD_HTTP_NOT_MODIFIED)
        MHD_add_response_header(response, "Content-Type",
                                reply->content_type ? reply->content_type : "application/json");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Request-Id", request->exchange.request_id);
    if (request->waiter.is_streaming)
        MHD_add_response_header(response, "X-Accel-Buffering", "no"); /* For nginx. */
    if (reply->file_name) {
        auto_free char *disposition =
            memory_format("attachment; filename=\"%s\"", reply->file_name);
        MHD_add_response_header(response, "Content-Disposition", disposition);
    }
    if (reply->replayed)
        MHD_add_response_header(response, "Idempotent-Replayed", "true");
    if (reply->retry_later)
        MHD_add_response_header(response, "Retry-After", "1");
    if (reply->allow)
        MHD_add_response_header(response, "Allow", reply->allow);
    if (reply->status == problem_unauthorized.status)
        MHD_add_response_header(response, "WWW-Authenticate",
                                challenge_for(request->exchange.headers[HEADER_AUTHORIZATION]));
    if (reply->status == problem_unsupported_encoding.status)
        MHD_add_response_header(response, "Accept-Encoding", "identity");
    if (reply->version) {
        auto_free char *tag = memory_format("\"%" PRId64 "\"", reply->version);
        MHD_add_response_header(response, "ETag", tag);
    }
    if (request->is_last || request->exchange.service->draining)
        MHD_add_response_header(response, "Connection", "close");
    for (const struct console_header *each = console_headers(request->route); each->name; each++)
        MHD_add_response_header(response, each->name, each->value);
    add_cors_headers(response, request);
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
    struct buffer *line = &request->server->log;
    int64_t duration = monotonic_us() - request->started_us;
    log_begin(line);
    log_text(line, "request_id", exchange->request_id);
    log_text(line, "route", exchange->surface);
    log_integer(line, "status", exchange->reply.status);
    log_integer(line, "duration_us", duration);
    log_text(line, "tenant", *exchange->principal.tenant ? exchange->principal.tenant : NULL);
    log_text(line, "token_id", *exchange->principal.token_id ? exchange->principal.token_id : NULL);
    struct trace_id trace;
    if (trace_read(exchange->headers[HEADER_TRACEPARENT], &trace))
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
static struct MHD_Response *response_of(struct request *request)
{
    struct reply *reply = &request->exchange.reply;
    if (request->waiter.wish.waits)
        return event_stream_response(request);
    uint64_t size = reply->stream ? spool_size(reply->stream) : reply->body.size;
    return reply->stream || size > SMALL_BYTES
               ? MHD_create_response_from_callback(size, STREAM_BLOCK, read_block, request, NULL)
               : MHD_create_response_from_buffer(size, reply->body.data, MHD_RESPMEM_PERSISTENT);
}

enum MHD_Result response_send(struct request *request)
{
    const struct reply *reply = &request->exchange.reply;
    struct MHD_Response *response = response_of(request);
    memory_require(response != NULL);
    add_headers(response, request);
    log_request(request);
    connection_await_client(request->connection);
    enum MHD_Result queued = MHD_queue_response(request->mhd, (unsigned)reply->status, response);
    MHD_destroy_response(response);
    return queued;
}
