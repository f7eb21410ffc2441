#include "proxy/mcp_relay.h"

#include "base/encoding.h"
#include "base/text.h"
#include "proxy/browser.h"
#include "proxy/comparison.h"
#include "proxy/key.h"
#include "proxy/mcp/events.h"
#include "proxy/mcp_claims.h"
#include "server/response.h"
#include "workers/cost.h"

#include <strings.h>
#include <sys/param.h>

enum {
    CALLER_BYTES = 12,
    UNREAD_LIMIT = 4 << 20, /* Beyond it a caller that does not read misses notifications. */
};

struct mcp_relay {
    struct mcp_call call; /* First. */
    struct proxy_request *request;
    struct loop_task forward, answer, end;
    char *key;
    struct buffer caller;
    _Atomic bool has_left;

    /* Its own exchange with the upstream. The request's is for what the caller gets. */
    struct message message;
    struct transfer transfer;
    struct sse events;
    struct buffer body;
    bool is_heard;

    struct buffer unread;
    size_t taken;
    bool streams, is_answered, has_ended;
};

bool mcp_relay_has_path(const struct proxy_request *request)
{
    const char *wanted = request->plan->settings->proxy_mcp;
    const char *path = request->message.target;
    if (!wanted || !path)
        return false;
    /* As leniently as frameworks route. */
    size_t sizes[] = {strlen(wanted), strcspn(path, "?")};
    sizes[0] -= sizes[0] && wanted[sizes[0] - 1] == '/';
    sizes[1] -= sizes[1] && path[sizes[1] - 1] == '/';
    return sizes[0] == sizes[1] && !strncasecmp(wanted, path, sizes[0]);
}

static void wake_caller(struct proxy_request *request)
{
    request->is_held = false;
    if (http_has_connection(&request->http))
        http_resume(&request->http);
}

static void answer_with(struct proxy_request *request, int status, struct bytes json)
{
    struct answer *answer = &request->transfer.answer;
    const char *origin = browser_allowed_origin(request);
    request->is_own_answer = true;
    answer->status = status;
    buffer_add(&answer->body, json);
    if (json.size)
        lines_add_text(&answer->lines, "Content-Type", "application/json");
    if (origin)
        browser_allow(&answer->lines, origin);
}

static void adopt_head(struct mcp_relay *relay)
{
    struct answer *answer = &relay->request->transfer.answer;
    relay->request->is_own_answer = true;
    answer->status = relay->transfer.answer.status;
    for (struct line line = {0}; lines_next(&relay->transfer.answer.lines, &line);)
        lines_add_text(&answer->lines, line.name, line.value);
}

static void stream(struct mcp_relay *relay, struct bytes message)
{
    if (!relay->streams)
        adopt_head(relay);
    relay->streams = true;
    if (http_has_connection(&relay->request->http))
        sse_write(&relay->unread, message);
    wake_caller(relay->request);
}

static void hear(struct mcp_relay *relay, enum mcp_ending ending, struct bytes text)
{
    relay->is_heard = true;
    transfer_stop(&relay->transfer, ENDING_BROKEN);
    mcp_call_hear(&relay->call, ending, text);
}

static bool is_own_response(struct mcp_relay *relay, struct bytes text)
{
    struct mcp_message message = mcp_read(text);
    return message.kind == MCP_RESPONSE && mcp_call_awaits(&relay->call, message.id);
}

static void take_events(struct mcp_relay *relay, struct bytes text)
{
    for (struct bytes data; !relay->is_heard && (data = sse_next(&relay->events, &text)).data;) {
        if (is_own_response(relay, data))
            hear(relay, MCP_ANSWERED, data);
        else if (!relay->call.outgoing_lists && relay->unread.size < UNREAD_LIMIT)
            stream(relay, data);
    }
}

/* A 4xx comes from the transport, or from what stands before it. A 408 may come later. */
static void hear_ending(struct mcp_relay *relay)
{
    const struct transfer *transfer = &relay->transfer;
    int status = transfer->answer.status;
    struct bytes body = buffer_bytes(&relay->body);
    bool is_response = transfer->ending == ENDING_COMPLETE && is_own_response(relay, body);
    auto_free char *why = status >= 300 ? memory_format("The server answered %d.", status)
                                        : memory_format("The stream from the server broke off.");
    if (transfer->ending == ENDING_NEVER_SENT)
        hear(relay, MCP_NEVER_SENT, NO_BYTES);
    else if (status >= 300 && status < 500 && status != 408)
        hear(relay, MCP_REFUSED, is_response ? body : NO_BYTES);
    else if (is_response)
        hear(relay, MCP_ANSWERED, body);
    else
        hear(relay, MCP_BROKEN, bytes_from(why));
}

/* While the budget has no room the upstream waits, and mcp_relay_check comes back to it. */
static void on_upstream(struct transfer *transfer)
{
    struct mcp_relay *relay = OWNER_OF(transfer, struct mcp_relay, transfer);
    struct proxy_request *request = relay->request;
    bool is_stream = transfer->answer.status == 200 &&
                     header_is(lines_media_type(&transfer->answer.lines), "text/event-stream");
    char block[SMALL_BYTES];
    for (size_t size; !relay->is_heard;) {
        size_t held = relay->body.size + relay->events.line.size + relay->events.data.size;
        if (held > MCP_MESSAGE_LIMIT)
            hear(relay, MCP_BROKEN, bytes_from("The server's answer is larger than 32 MiB."));
        else if (held > WINDOW_BYTES &&
                 !http_charge(&request->http, cost_of_bytes(request->message.body.size + held),
                              PACE_SERVICE))
            return;
        else if (!(size = transfer_take(transfer, block, sizeof block)))
            break;
        else if (is_stream)
            take_events(relay, (struct bytes){block, size});
        else
            buffer_add(&relay->body, (struct bytes){block, size});
    }
    if (transfer->ending && !relay->is_heard)
        hear_ending(relay);
}

static void end_exchange(struct mcp_relay *relay)
{
    transfer_free(&relay->transfer);
    lines_free(&relay->message.lines);
    buffer_free(&relay->message.body);
    buffer_free(&relay->body);
    sse_free(&relay->events);
}

static void start_exchange(struct loop_task *task)
{
    static const char mirrored[] = "Mcp-Param-";
    struct mcp_relay *relay = OWNER_OF(task, struct mcp_relay, forward);
    const struct message *given = &relay->request->message;
    const char *key_header = relay->request->plan->settings->proxy_key_header;
    struct message *message = &relay->message;
    bool lists = relay->call.outgoing_lists;
    end_exchange(relay);
    *message = (struct message){given->verb, given->target,
                                .length = (int64_t)relay->call.outgoing.size, .is_whole = true};
    buffer_add(&message->body, buffer_bytes(&relay->call.outgoing));
    for (struct line line = {0}; lines_next(&given->lines, &line);) {
        bool is_of_call =
            line_is(&line, "Mcp-Name") || !strncasecmp(line.name, mirrored, strlen(mirrored));
        if (!line_is(&line, "Accept-Encoding") && !line_is(&line, key_header) &&
            !(lists && is_of_call))
            lines_add_text(&message->lines, line.name,
                           lists && line_is(&line, "Mcp-Method") ? "tools/list" : line.value);
    }
    relay->is_heard = false;
    transfer_start(&relay->transfer, &proxy_loop_of(relay->request)->upstream, message,
                   on_upstream);
}

static void give_answer(struct loop_task *task)
{
    struct mcp_relay *relay = OWNER_OF(task, struct mcp_relay, answer);
    struct proxy_request *request = relay->request;
    const struct mcp_call *call = &relay->call;
    struct bytes answer = buffer_bytes(&call->answer);
    relay->is_answered = relay->is_heard = true;
    transfer_stop(&relay->transfer, ENDING_BROKEN);
    request->event = call->event;
    if (relay->streams) {
        stream(relay, answer);
    } else if (call->is_refused) {
        adopt_head(relay);
        buffer_add(&request->transfer.answer.body,
                   answer.size ? answer : buffer_bytes(&relay->body));
    } else if (answer.size) {
        answer_with(request, 200, answer);
    }
    wake_caller(request);
}

static void end(struct loop_task *task)
{
    struct mcp_relay *relay = OWNER_OF(task, struct mcp_relay, end);
    relay->has_ended = true;
    proxy_release(relay->request);
}

static void post(struct mcp_call *call, struct loop_task *task)
{
    loop_queue_push(&((struct mcp_relay *)call)->request->http.loop->queue, task);
}

static void post_forward(struct mcp_call *call)
{
    post(call, &((struct mcp_relay *)call)->forward);
}

static void post_answer(struct mcp_call *call)
{
    call->is_answered = true;
    post(call, &((struct mcp_relay *)call)->answer);
}

static void post_end(struct mcp_call *call)
{
    post(call, &((struct mcp_relay *)call)->end);
}

static json_t *ask(struct mcp_call *call, json_t *body)
{
    const struct proxy_request *request = ((struct mcp_relay *)call)->request;
    return mcp_claims_ask(request->service, request->plan->tenant, key_actor(request), body);
}

static bool is_stopping(struct mcp_call *call)
{
    return ((struct mcp_relay *)call)->request->service->draining;
}

static bool is_abandoned(struct mcp_call *call)
{
    return is_stopping(call) || ((struct mcp_relay *)call)->has_left;
}

const struct mcp_door mcp_relay_door = {ask,      post_forward, post_answer,
                                        post_end, is_abandoned, is_stopping};

static void write_caller(struct buffer *out, const struct proxy_request *request)
{
    struct digest caller =
        comparison_caller(request->service->vault, request->plan, &request->message);
    buffer_text(out, "mcp caller ");
    hex_encode(out, (struct bytes){(const char *)&caller, CALLER_BYTES});
}

static const char *session_of(const struct proxy_request *request)
{
    const char *session = lines_get(&request->message.lines, "Mcp-Session-Id");
    return session ? session : "";
}

static void take_request(struct proxy_request *request, struct mcp_gateway *gateway)
{
    const char *header =
        lines_get(&request->message.lines, request->plan->settings->proxy_key_header);
    auto_free char *key = header ? header_read_key(header) : NULL;
    if (header && (!key || !text_is_utf8(bytes_from(key))))
        http_refuse(&request->http, &problem_invalid_idempotency_key, NULL);
    key_check_actor(request);
    size_t size = request->message.body.size;
    if (size > SMALL_BYTES &&
        !http_charge(&request->http, cost_of_bytes(size) + comparison_cost(&request->message),
                     PACE_SERVICE))
        http_refuse_for_room(&request->http);
    if (request->http.refusal)
        return;
    struct mcp_relay *relay = request->mcp = memory_new(sizeof *relay);
    *relay = (struct mcp_relay){.request = request,
                                {.run = start_exchange},
                                {.run = give_answer},
                                {.run = end},
                                key ? memory_format("%s", key) : NULL};
    write_caller(&relay->caller, request);
    relay->call = (struct mcp_call){gateway, buffer_bytes(&request->message.body), relay->key,
                                    relay->caller.data, session_of(request)};
    request->is_held = true;
    request->http.extra_drain_ms = request->plan->settings->proxy_timeout_ms;
    http_suspend(&request->http);
    mcp_call_start(&relay->call);
}

/* The server would abort the session's calls. MCP has 405 for a session that its client may not
 * end. */
static void take_ending(struct proxy_request *request, struct mcp_gateway *gateway)
{
    if (!mcp_gateway_uses_session(gateway, session_of(request)))
        return;
    answer_with(request, 405, NO_BYTES);
    lines_add_text(&request->transfer.answer.lines, "Allow", "GET, POST");
}

void mcp_relay_start(struct proxy_request *request)
{
    struct mcp_gateway *gateway = &((struct proxy *)request->http.loop->context)->gateway;
    if (!strcmp(request->message.verb, "DELETE")) {
        take_ending(request, gateway);
        return;
    }
    struct mcp_message message = mcp_read(buffer_bytes(&request->message.body));
    auto_buffer text = {0};
    request->message.length = (int64_t)request->message.body.size;
    if (message.kind == MCP_UNREADABLE || message.kind == MCP_BATCHED_CALL) {
        mcp_write_refusal(&text, message.kind);
        answer_with(request, 400, buffer_bytes(&text));
    } else if (message.kind == MCP_CANCELLATION) {
        write_caller(&text, request);
        if (mcp_gateway_cancel(gateway, text.data, session_of(request), message.id))
            answer_with(request, 202, NO_BYTES);
    } else if (mcp_gateway_takes(gateway, &message)) {
        take_request(request, gateway);
    }
}

void mcp_relay_check(struct mcp_relay *relay)
{
    struct http_request *http = &relay->request->http;
    relay->has_left =
        !http_has_connection(http) || (http->is_suspended && http_client_has_left(http));
    if (!relay->is_heard && relay->transfer.answer.body.size)
        on_upstream(&relay->transfer);
}

bool mcp_relay_streams(const struct mcp_relay *relay)
{
    return relay && relay->streams;
}

ssize_t mcp_relay_read(struct http_request *http, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct mcp_relay *relay = ((struct proxy_request *)http)->mcp;
    size_t size = MIN(room, relay->unread.size - relay->taken);
    if (!size)
        return relay->is_answered ? READ_END : READ_LATER;
    memcpy(out, relay->unread.data + relay->taken, size);
    relay->taken += size;
    if (relay->taken == relay->unread.size)
        buffer_truncate(&relay->unread, relay->taken = 0);
    return (ssize_t)size;
}

bool mcp_relay_has_ended(const struct mcp_relay *relay)
{
    return !relay || relay->has_ended;
}

void mcp_relay_free(struct mcp_relay *relay)
{
    if (!relay)
        return;
    end_exchange(relay);
    mcp_call_free(&relay->call);
    buffer_free(&relay->caller);
    buffer_free(&relay->unread);
    free(relay->key);
    free(relay);
}
