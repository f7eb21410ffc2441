#include "proxy/reply.h"

#include "base/instant.h"
#include "base/log.h"
#include "base/metrics.h"
#include "server/trace.h"

#include <sys/param.h>

#define REPLAYED "Idempotent-Replayed"

static ssize_t read_block(void *context, uint64_t position, char *out, size_t room)
{
    struct passage *passage = context;
    struct transfer *transfer = &passage->transfer;
    passage->connection->sent = position;
    connection_await_client(passage->connection);
    size_t size = transfer_take(transfer, out, room);
    if (size)
        return (ssize_t)size;
    if (transfer->ending > ENDING_COMPLETE) {
        passage_cut(passage);
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    if (!transfer_is_running(transfer))
        return MHD_CONTENT_READER_END_OF_STREAM;
    passage_suspend(passage);
    return 0;
}

/* libmicrohttpd refuses an empty value, and before 1.0 a tab. */
static void add_line(struct MHD_Response *response, const struct line *line)
{
    if (MHD_add_response_header(response, line->name, *line->value ? line->value : " "))
        return;
    auto_free char *value = memory_text(line->value, strlen(line->value));
    for (char *tab = value; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    MHD_add_response_header(response, line->name, value);
}

static struct MHD_Response *frame(struct passage *passage)
{
    struct transfer *transfer = &passage->transfer;
    const struct buffer *body = &transfer->answer.body;
    bool has_no_body =
        !strcmp(passage->verb, "HEAD") || transfer->answer.status == MHD_HTTP_NOT_MODIFIED;
    bool is_whole = passage->is_own_answer || transfer->ending == ENDING_COMPLETE;
    if (is_whole && !has_no_body && body->size <= WINDOW_BYTES)
        return MHD_create_response_from_buffer(body->size, body->data, MHD_RESPMEM_PERSISTENT);
    uint64_t size = transfer->length < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)transfer->length;
    if (is_whole && !has_no_body)
        size = body->size;
    passage->connection->is_stream = !is_whole;
    transfer->window = WINDOW_BYTES;
    struct MHD_Response *response =
        MHD_create_response_from_callback(size, WINDOW_BYTES, read_block, passage, NULL);
    /* Before 1.0, libmicrohttpd would send a last chunk even where there may be no body. */
    if (response && has_no_body && size == MHD_SIZE_UNKNOWN)
        MHD_set_response_options(response, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT, MHD_RO_END);
    return response;
}

static struct MHD_Response *pass_on(struct passage *passage)
{
    bool is_replay = passage->is_own_answer && passage->key;
    struct MHD_Response *response = frame(passage);
    memory_require(response);
    for (struct line line = {0}; lines_next(&passage->transfer.answer.lines, &line);)
        if (!is_replay || !line_is(&line, REPLAYED))
            add_line(response, &line);
    if (is_replay)
        MHD_add_response_header(response, REPLAYED, "true");
    return response;
}

/* RFC 9457. With the type about:blank, the title is the status's own phrase. */
static struct MHD_Response *refuse(struct passage *passage)
{
    const struct problem *problem = passage->refusal;
    json_auto_t *document =
        json_pack("{ss ss si ss ss sb}", "type", "about:blank", "title",
                  MHD_get_reason_phrase_for((unsigned)problem->status), "status", problem->status,
                  "detail", passage->refusal_message ? passage->refusal_message : problem->message,
                  "code", problem->code, "retryable", problem->retryable);
    int first = passage->transfer.answer.status;
    if (problem == &problem_result_omitted)
        json_object_set_new(document, "firstStatus", first ? json_integer(first) : json_null());
    auto_buffer text = {0};
    json_write(&text, document);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(text.size, text.data, MHD_RESPMEM_MUST_COPY);
    memory_require(response);
    MHD_add_response_header(response, "Content-Type", "application/problem+json");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    if (problem->retryable)
        MHD_add_response_header(response, "Retry-After", "1");
    return response;
}

static void log_passage(const struct passage *passage, int status)
{
    struct buffer *line = &passage->proxy->log;
    int64_t duration = monotonic_us() - passage->started_us;
    const char *event = passage->event || passage->refusal ? passage->event : "passed";
    const char *outcome = passage->refusal ? passage->refusal->code : event;
    struct trace_id trace;
    log_begin(line);
    log_text(line, "route", "proxy");
    log_integer(line, "status", status);
    log_integer(line, "duration_us", duration);
    if (trace_read(lines_get(&passage->message.lines, "traceparent"), &trace))
        log_text(line, "trace_id", trace.text);
    log_text(line, "error", passage->refusal ? outcome : NULL);
    log_text(line, "entry_id", *passage->entry_id ? passage->entry_id : NULL);
    log_text(line, "event", event);
    log_end(line);
    metrics_record(METRIC_PROXY_REQUESTS, outcome, NULL, 1);
    metrics_record(METRIC_PROXY_DURATION, outcome, NULL, (double)duration / 1e6);
}

/* The passage owns the body, and outlives the sending. */
enum MHD_Result reply_send(struct passage *passage)
{
    int status = passage->refusal ? passage->refusal->status : passage->transfer.answer.status;
    passage->has_reply = true;
    passage->connection->is_stream = false;
    connection_await_client(passage->connection);
    struct MHD_Response *response = passage->refusal ? refuse(passage) : pass_on(passage);
    if (passage->is_last || passage->proxy->drain_until)
        MHD_add_response_header(response, "Connection", "close");
    log_passage(passage, status);
    enum MHD_Result queued = MHD_queue_response(passage->mhd, (unsigned)status, response);
    MHD_destroy_response(response);
    return queued;
}
