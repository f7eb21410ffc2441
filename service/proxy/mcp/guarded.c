#include "proxy/mcp/guarded.h"

#include "base/encoding.h"
#include "call/outcome.h"

enum {
    ID_BYTES = 15
};

json_t *guarded_ask(const struct guarded *guarded, const char *op, const char *method,
                    const char *key, json_t *more)
{
    json_auto_t *body = json_pack("{ss ss ss}", "op", op, "method", method, "key", key);
    if (more)
        json_object_update_new(body, more);
    return guarded->call->gateway->door->ask(guarded->call, body);
}

const char *guarded_error_code(const json_t *answer)
{
    return answer ? json_get_text(json_object_get(answer, "meta"), "errorCode") : "unavailable";
}

bool guarded_is_refused_with(const json_t *answer, const char *code)
{
    return guarded_error_code(answer) && !strcmp(guarded_error_code(answer), code);
}

void guarded_refuse(struct mcp_call *call, const char *code, const char *text)
{
    call->event = code;
    mcp_result_write_error(&call->answer, &call->asker, code, text);
    call->gateway->door->answer(call);
}

void guarded_refuse_for_semel(struct mcp_call *call, const json_t *answer)
{
    const json_t *meta = json_object_get(answer, "meta");
    if (!meta || json_get_flag(meta, "retryable")) {
        guarded_refuse(
            call, "unavailable",
            "This call was not made, since the service that keeps it from happening twice cannot be reached. Try again shortly, with the same idempotencyKey.");
        return;
    }
    auto_free char *why =
        outcome_describe(json_get_text(answer, "error"), json_object_get(answer, "details"));
    auto_free char *text = memory_format("This call was not made. %s", why);
    guarded_refuse(call, "refused", text);
}

void guarded_forward(struct mcp_call *call, json_t *request)
{
    auto_buffer id = {0};
    buffer_text(&id, MCP_OWN_ID);
    random_text(&id, ID_BYTES);
    json_object_set_new(request, "id", json_string(id.data));
    pthread_mutex_lock(&call->lock);
    snprintf(call->outgoing_id, sizeof call->outgoing_id, "\"%s\"", id.data);
    call->ending = MCP_WAITING;
    pthread_mutex_unlock(&call->lock);
    auto_buffer text = {0};
    json_write(&text, request);
    buffer_truncate(&call->outgoing, 0);
    json_compact(&call->outgoing, buffer_bytes(&text));
    call->outgoing_lists = json_text_is(json_object_get(request, "method"), "tools/list");
    call->gateway->door->forward(call);
}

enum mcp_ending guarded_await(struct mcp_call *call, int64_t until)
{
    const struct timespec due = {until / 1000, until % 1000 * 1000000};
    pthread_mutex_lock(&call->lock);
    while (!call->ending &&
           !pthread_cond_clockwait(&call->heard, &call->lock, CLOCK_MONOTONIC, &due))
        continue;
    enum mcp_ending ending = call->ending;
    pthread_mutex_unlock(&call->lock);
    return ending;
}

void guarded_pass_answer(struct mcp_call *call)
{
    struct mcp_message response = mcp_read(buffer_bytes(&call->response));
    call->is_refused = call->ending == MCP_REFUSED;
    if (response.kind == MCP_RESPONSE)
        mcp_write_response(&call->answer, call->asker.id, response.result.data ? "result" : "error",
                           response.result.data ? response.result : response.error);
    call->gateway->door->answer(call);
}

bool guarded_has_made(const struct guarded *guarded, const json_t *entry)
{
    return bytes_starts_with(json_get_bytes(entry, "holder"), guarded->call->caller);
}
