#include "proxy/relay.h"

#include "proxy/key.h"
#include "proxy/keyed.h"
#include "proxy/mcp_relay.h"
#include "proxy/reply.h"

/* The server sends nothing before a request has come whole. An upstream that answers earlier may
 * stop reading until its answer is taken, so that answer is buffered. */
static void on_upstream(struct transfer *transfer)
{
    struct proxy_request *request = OWNER_OF(transfer, struct proxy_request, transfer);
    if (transfer->is_full && !request->message.is_whole &&
        !proxy_widen_window(request, KEYED_BODY_LIMIT)) {
        http_refuse(&request->http, &problem_upstream_failed,
                    "The upstream answered too much before the request had come whole.");
        transfer_stop(transfer, ENDING_BROKEN);
    }
    http_resume(&request->http);
}

static void pass_through(struct proxy_request *request)
{
    struct transfer *transfer = &request->transfer;
    if (!transfer_is_running(transfer) && !transfer->ending)
        transfer_start(transfer, &proxy_loop_of(request)->upstream, &request->message, on_upstream);
    transfer_go_on(transfer);
}

static void stream_upload(struct proxy_request *request, struct bytes data)
{
    struct message *message = &request->message;
    buffer_add(&message->body, data);
    http_credit_stream(&request->http);
    /* After the last piece the handler is called again at once. */
    if ((int64_t)request->http.received == message->length)
        return;
    pass_through(request);
    if (message->body.size >= WINDOW_BYTES && transfer_is_running(&request->transfer))
        http_suspend(&request->http);
}

/* What nobody wants any more earns the caller no time. */
bool relay_take_body(struct http_request *http, struct bytes data)
{
    struct proxy_request *request = (struct proxy_request *)http;
    if (request->may_have_key) {
        if (http->received > KEYED_BODY_LIMIT)
            http_refuse(http, &problem_too_large, KEYED_BODY_TOO_LARGE);
        http_keep_body(http, &request->message.body, data);
    } else if (!http->refusal && !request->is_own_answer && !request->transfer.ending) {
        stream_upload(request, data);
    }
    return true;
}

static bool needs_upstream(const struct proxy_request *request)
{
    return !request->http.refusal && !request->is_own_answer;
}

void relay_advance(struct http_request *http)
{
    struct proxy_request *request = (struct proxy_request *)http;
    const struct transfer *transfer = &request->transfer;
    bool has_just_come = !request->message.is_whole;
    request->message.is_whole = true;
    if (has_just_come && request->may_have_key && needs_upstream(request))
        (request->is_mcp ? mcp_relay_start : keyed_start)(request);
    if (request->is_held)
        return;
    if (!request->key && needs_upstream(request))
        pass_through(request);
    if (transfer->ending > ENDING_COMPLETE && !transfer->has_head)
        proxy_refuse_for_upstream(request);
    if (needs_upstream(request) && !transfer->has_head)
        http_suspend(http);
    else
        reply_send(request);
}

void relay_end(struct http_request *http)
{
    struct proxy_request *request = (struct proxy_request *)http;
    transfer_stop(&request->transfer, ENDING_BROKEN);
    proxy_release(request);
}

/* A keyed call goes on without its caller, and past the drain, until its entry is settled. A caller
 * that has only finished sending is still answered, so one that has closed shows at the next bytes
 * that it is sent. */
void relay_check(struct http_request *http, int64_t now)
{
    struct proxy_request *request = (struct proxy_request *)http;
    const struct settings *settings = ((struct proxy *)http->loop->context)->plan.settings;
    /* A tool, or a stream of notifications, may be silent for as long as a call may take. */
    int64_t more_silence_ms =
        request->is_mcp ? settings->proxy_max_call_ms - settings->proxy_timeout_ms : 0;
    transfer_check(&request->transfer, now - more_silence_ms);
    if (request->mcp)
        mcp_relay_check(request->mcp);
    if (request->keyed)
        keyed_check(request->keyed, now);
    if (!http_has_connection(http) || request->is_held)
        return;
    if (request->transfer.is_full && !request->message.is_whole)
        on_upstream(&request->transfer);
    /* In MCP, to close a request's stream is to cancel it. */
    if (http->is_suspended && (http_drain_is_over(http, now) || http_is_broken(http) ||
                               (request->is_mcp && http_client_has_left(http)))) {
        http_cut(http);
        transfer_stop(&request->transfer, ENDING_BROKEN);
        http_resume(http);
    }
}
