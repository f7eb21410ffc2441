#include "proxy/reply.h"

#include "base/instant.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/trace.h"
#include "proxy/browser.h"
#include "proxy/mcp_relay.h"
#include "server/response.h"

#define PROBLEM_TYPES "urn:semel:docs/proxy.md#"

static ssize_t read_block(struct http_request *http, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct transfer *transfer = &((struct proxy_request *)http)->transfer;
    size_t size = transfer_take(transfer, out, room);
    if (size)
        return (ssize_t)size;
    if (transfer->ending > ENDING_COMPLETE)
        return READ_BROKEN;
    return transfer_is_running(transfer) ? READ_LATER : READ_END;
}

/* The request owns the body, and outlives the sending. */
static void open_response(struct proxy_request *request)
{
    struct transfer *transfer = &request->transfer;
    const struct buffer *body = &transfer->answer.body;
    bool is_unsent = !strcmp(request->http.verb, "HEAD") || transfer->answer.status == 304;
    bool is_whole = request->is_own_answer || transfer->ending == ENDING_COMPLETE;
    if (is_whole && !is_unsent && body->size <= WINDOW_BYTES) {
        response_open(&request->http, buffer_bytes(body));
        return;
    }
    bool knows_size = request->is_own_answer || (is_whole && !is_unsent);
    transfer->window = WINDOW_BYTES;
    response_open_source(
        &request->http,
        (struct response_source){read_block, knows_size ? (int64_t)body->size : transfer->length,
                                 WINDOW_BYTES, !is_whole, is_unsent});
}

/* RFC 9457. It takes the place of whatever the upstream has answered. */
static void write_refusal(struct proxy_request *request)
{
    const struct problem *problem = request->http.refusal;
    const char *message = request->http.refusal_message;
    auto_free char *type = memory_format(PROBLEM_TYPES "%s", problem->code);
    json_auto_t *document =
        json_pack("{ss ss si ss ss sb}", "type", type, "title", response_phrase(problem->status),
                  "status", problem->status, "detail", message ? message : problem->message, "code",
                  problem->code, "retryable", problem->retryable);
    if (request->refusal_members)
        json_object_update(document, request->refusal_members);

    struct answer *answer = &request->transfer.answer;
    transfer_stop(&request->transfer, ENDING_BROKEN);
    answer_free(answer);
    request->is_own_answer = true;
    answer->status = problem->status;
    json_write(&answer->body, document);
    lines_add_text(&answer->lines, "Content-Type", "application/problem+json");
    lines_add_text(&answer->lines, "Cache-Control", "no-store");
    if (problem->retryable)
        lines_add_text(&answer->lines, "Retry-After", "1");
    if (problem->status == problem_unauthorized.status)
        lines_add_text(&answer->lines, "WWW-Authenticate", "Bearer error=\"invalid_token\"");
    const char *origin = browser_allowed_origin(request);
    if (origin)
        browser_allow(&answer->lines, origin);
}

static void log_request(const struct proxy_request *request)
{
    const struct problem *refusal = request->http.refusal;
    struct buffer *line = &request->http.loop->log;
    int64_t duration = monotonic_us() - request->http.started_us;
    const char *event = request->event || refusal ? request->event : "passed";
    const char *outcome = refusal ? refusal->code : event;
    struct trace_id trace;
    log_begin(line);
    log_text(line, "route", "proxy");
    log_integer(line, "status", request->transfer.answer.status);
    log_integer(line, "duration_us", duration);
    if (trace_read(lines_get(&request->message.lines, "traceparent"), &trace))
        log_text(line, "trace_id", trace.text);
    log_text(line, "error", refusal ? outcome : NULL);
    log_text(line, "entry_id", *request->entry_id ? request->entry_id : NULL);
    log_text(line, "event", event);
    log_end(line);
    metrics_record(METRIC_PROXY_REQUESTS, outcome, NULL, 1);
    metrics_record(METRIC_PROXY_DURATION, outcome, NULL, (double)duration / 1e6);
}

void reply_send(struct proxy_request *request)
{
    const struct answer *answer = &request->transfer.answer;
    if (request->http.refusal)
        write_refusal(request);
    if (mcp_relay_streams(request->mcp))
        response_open_source(
            &request->http,
            (struct response_source){mcp_relay_read, UNKNOWN_LENGTH, WINDOW_BYTES, true});
    else
        open_response(request);
    for (struct line line = {0}; lines_next(&answer->lines, &line);)
        response_header(&request->http, line.name, line.value);
    log_request(request);
    response_send(&request->http, answer->status);
}
