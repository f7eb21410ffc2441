#include "proxy/mcp/call.h"

#include "base/instant.h"
#include "proxy/mcp/guard.h"
#include "proxy/mcp/guarded.h"

#define PROTOCOL_META "io.modelcontextprotocol/"

enum {
    CALLS_LIMIT = 1000,
    STACK_BYTES = 1 << 20,
    LIST_PATIENCE_MS = 60000,
    PAGES_LIMIT = 100,
    INTERNAL_ERROR = -32603,
};

bool mcp_gateway_takes(struct mcp_gateway *gateway, const struct mcp_message *message)
{
    if (message->kind != MCP_CALL)
        return message->kind == MCP_LIST;
    json_auto_t *name = mcp_parse(message->tool);
    struct known_tool tool = json_text(name).data
                                 ? catalog_find(&gateway->catalog, json_text(name).data)
                                 : (struct known_tool){0};
    return !tool.is_fresh || !tool.passes;
}

bool mcp_gateway_cancel(struct mcp_gateway *gateway, const char *caller, const char *session,
                        struct bytes id)
{
    bool is_ours = false;
    struct mcp_call *call;
    pthread_mutex_lock(&gateway->catalog.lock);
    LIST_FOREACH(call, &gateway->calls, link)
        if (bytes_equal(call->asker.id, id) && !strcmp(call->caller, caller) &&
            !strcmp(call->session, session)) {
            call->is_cancelled = true;
            is_ours = true;
        }
    pthread_mutex_unlock(&gateway->catalog.lock);
    return is_ours;
}

bool mcp_gateway_uses_session(struct mcp_gateway *gateway, const char *session)
{
    bool is_used = false;
    struct mcp_call *call;
    pthread_mutex_lock(&gateway->catalog.lock);
    LIST_FOREACH(call, &gateway->calls, link)
        is_used |= *session && !call->is_answered && !strcmp(call->session, session);
    pthread_mutex_unlock(&gateway->catalog.lock);
    return is_used;
}

/* The result, which lasts until the next request to the server. Absent if there is none. */
static struct bytes list_tools(struct mcp_call *call, json_t *request)
{
    guarded_forward(call, request);
    if (!guarded_await(call, monotonic_ms() + LIST_PATIENCE_MS))
        mcp_call_hear(call, MCP_BROKEN, bytes_from("The server did not list its tools in time."));
    return call->ending == MCP_ANSWERED ? mcp_read(buffer_bytes(&call->response)).result : NO_BYTES;
}

static void answer_error(struct mcp_call *call, const char *message)
{
    auto_free char *error =
        memory_format("{\"code\":%d,\"message\":\"%s\"}", INTERNAL_ERROR, message);
    mcp_write_response(&call->answer, call->asker.id, "error", bytes_from(error));
    call->gateway->door->answer(call);
}

static void run_list(struct mcp_call *call, json_t *request)
{
    struct bytes result = list_tools(call, request);
    auto_buffer changed = {0};
    if (result.data) {
        catalog_learn(&call->gateway->catalog, result, &changed);
        mcp_write_response(&call->answer, call->asker.id, "result", buffer_bytes(&changed));
        call->gateway->door->answer(call);
    } else if (call->ending == MCP_ANSWERED || call->ending == MCP_REFUSED) {
        guarded_pass_answer(call);
    } else {
        answer_error(call, "The server did not answer.");
    }
}

/* The caller may have listed the tools through another replica, or long ago. A request of revision
 * 2026-07-28 says in its _meta who asks, and so must this one. */
static struct known_tool look_up(struct mcp_call *call, const json_t *params, const char *name)
{
    struct catalog *catalog = &call->gateway->catalog;
    json_t *meta = json_object();
    const char *member;
    json_t *value;
    json_object_foreach(json_object_get(params, "_meta"), member, value)
        if (bytes_starts_with(bytes_from(member), PROTOCOL_META))
            json_object_set(meta, member, value);
    call->asker.wants_result_type = json_object_get(meta, PROTOCOL_META "protocolVersion") != NULL;
    json_auto_t *request = json_pack("{ss ss s{so}}", "jsonrpc", "2.0", "method", "tools/list",
                                     "params", "_meta", meta);
    for (int page = 0; page < PAGES_LIMIT && !catalog_find(catalog, name).is_fresh; page++) {
        struct bytes result = list_tools(call, request);
        auto_buffer unused = {0};
        if (result.data)
            catalog_learn(catalog, result, &unused);
        json_auto_t *cursor = mcp_parse(MCP_FIND(result, "nextCursor"));
        if (!json_is_string(cursor))
            break;
        json_object_set(json_object_get(request, "params"), "cursor", cursor);
    }
    return catalog_find(catalog, name);
}

static void run_call(struct mcp_call *call, json_t *request)
{
    const json_t *params = json_object_get(request, "params");
    const char *name = json_get_text(params, "name");
    struct known_tool tool =
        name ? look_up(call, params, name) : (struct known_tool){.passes = true};
    if (tool.passes)
        call->gateway->door->answer(call);
    else
        mcp_guard(call, request, tool);
}

static void *run(void *context)
{
    static const struct json_slices arguments = {3, .all_names = true};
    struct mcp_call *call = context;
    struct mcp_gateway *gateway = call->gateway;
    json_t *request = json_read(call->request, &arguments, NULL);
    if (!request)
        answer_error(call, "The request is not valid JSON, repeats a member, or nests too deeply.");
    else if (json_text_is(json_object_get(request, "method"), "tools/list"))
        run_list(call, request);
    else
        run_call(call, request);
    json_decref(request);
    pthread_mutex_lock(&gateway->catalog.lock);
    LIST_REMOVE(call, link);
    gateway->call_count--;
    pthread_mutex_unlock(&gateway->catalog.lock);
    gateway->door->end(call);
    return NULL;
}

static bool start_thread(struct mcp_call *call)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool has_started = !pthread_create(&thread, &attributes, run, call);
    pthread_attr_destroy(&attributes);
    return has_started;
}

void mcp_call_start(struct mcp_call *call)
{
    struct mcp_gateway *gateway = call->gateway;
    call->asker.id = MCP_FIND(call->request, "id");
    pthread_mutex_lock(&gateway->catalog.lock);
    bool has_started = gateway->call_count < CALLS_LIMIT && start_thread(call);
    if (has_started) {
        LIST_INSERT_HEAD(&gateway->calls, call, link);
        gateway->call_count++;
    }
    pthread_mutex_unlock(&gateway->catalog.lock);
    if (has_started)
        return;
    answer_error(call, "unavailable: Too many calls are in progress. Nothing was done.");
    gateway->door->end(call);
}

bool mcp_call_awaits(struct mcp_call *call, struct bytes id)
{
    pthread_mutex_lock(&call->lock);
    bool awaits = bytes_equal(id, bytes_from(call->outgoing_id));
    pthread_mutex_unlock(&call->lock);
    return awaits;
}

void mcp_call_hear(struct mcp_call *call, enum mcp_ending ending, struct bytes text)
{
    pthread_mutex_lock(&call->lock);
    if (!call->ending) {
        call->ending = ending;
        buffer_truncate(&call->response, 0);
        buffer_add(&call->response, text);
        pthread_cond_signal(&call->heard);
    }
    pthread_mutex_unlock(&call->lock);
}

void mcp_call_free(struct mcp_call *call)
{
    buffer_free(&call->outgoing);
    buffer_free(&call->answer);
    buffer_free(&call->response);
}
