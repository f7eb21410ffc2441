#include "api/mcp/mcp.h"

#include "api/mcp/tools.h"
#include "api/methods/start.h"
#include "base/encoding.h"
#include "base/metrics.h"

#define META "io.modelcontextprotocol/"
#define INSTRUCTIONS                                                                  \
    "Semel logs doses and measurements exactly once. Give each real-world event one " \
    "idempotencyKey, and reuse that key on every retry."

enum rpc_error {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    HEADER_MISMATCH = -32020,
    UNSUPPORTED_VERSION = -32022,
};

enum {
    LIST_TTL_MS = 3600000
};

/* Newest first. The first has no handshake: each request carries its version. */
static const char *const versions[] = {"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26",
                                       "2024-11-05"};

struct rpc {
    struct exchange *exchange;
    json_t *message;
    bool stateless;
};

static void reply(struct rpc *rpc, int status, const char *member, json_t *value)
{
    struct exchange *exchange = rpc->exchange;
    json_t *id = json_object_get(rpc->message, "id");
    json_t *response =
        json_pack("{ss sO so}", "jsonrpc", "2.0", "id",
                  json_is_string(id) || json_is_number(id) ? id : json_null(), member, value);
    json_decref(rpc->message);
    free(rpc);
    exchange_send_json(exchange, status, response);
}

static void reply_error(struct rpc *rpc, int status, enum rpc_error code, const char *message,
                        json_t *data)
{
    reply(rpc, status, "error",
          json_pack("{si ss so*}", "code", code, "message", message, "data", data));
}

static json_t *server_info(void)
{
    return json_pack("{ss ss}", "name", "semel", "version", SEMEL_VERSION);
}

static void reply_result(struct rpc *rpc, json_t *result)
{
    if (rpc->stateless)
        json_object_update_new(result, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
                                                 META "serverInfo", server_info()));
    reply(rpc, 200, "result", result);
}

static void reply_cacheable(struct rpc *rpc, json_t *result)
{
    if (rpc->stateless)
        json_object_update_new(result,
                               json_pack("{si ss}", "ttlMs", LIST_TTL_MS, "cacheScope", "public"));
    reply_result(rpc, result);
}

static json_t *version_list(void)
{
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT(versions); i++)
        json_array_append_new(list, json_string(versions[i]));
    return list;
}

/* The place in `versions`, or their count for an unknown one. */
static size_t version_index(const char *version)
{
    size_t index = 0;
    while (index < COUNT(versions) && (!version || strcmp(version, versions[index]) != 0))
        index++;
    return index;
}

/* For an error that travels in a 200. `type` is static. */
static void count_error(const struct rpc *rpc, const char *type)
{
    metrics_record(METRIC_METHOD_ERRORS, rpc->exchange->surface, type, 1);
    rpc->exchange->reply.error_code = type;
}

static void on_done(struct call *call)
{
    struct rpc *rpc = call->context;
    json_t *result = tools_result(rpc->exchange, &call->outcome);
    if (call->outcome.problem)
        count_error(rpc, call->outcome.problem->code);
    call_free(call);
    reply_result(rpc, result);
}

static void call_tool(struct rpc *rpc, const json_t *params)
{
    const struct method *method = tools_method(json_object_get(params, "name"));
    json_t *args = json_object_get(params, "arguments");
    if (!method) {
        count_error(rpc, "unknown_tool");
        reply_error(rpc, 200, INVALID_PARAMS, "Unknown tool.", NULL);
        return;
    }
    struct call *call =
        call_new(rpc->exchange, method,
                 args && !json_is_null(args) ? json_incref(args) : json_object(), on_done);
    call->context = rpc;
    call_start(call);
}

static void initialize(struct rpc *rpc, const json_t *params)
{
    size_t asked = version_index(json_get_text(params, "protocolVersion"));
    reply_result(rpc,
                 json_pack("{ss s{s{}} so ss}", "protocolVersion",
                           versions[asked && asked < COUNT(versions) ? asked : 1], "capabilities",
                           "tools", "serverInfo", server_info(), "instructions", INSTRUCTIONS));
}

/* A header that mirrors the body may come as =?base64?...?=. */
static bool mirrors(const char *header, const json_t *value)
{
    if (!header || !json_text(value).data)
        return false;
    auto_buffer encoded = {0};
    buffer_text(&encoded, "=?base64?");
    base64_encode(&encoded, json_text(value));
    buffer_text(&encoded, "?=");
    return json_text_is(value, header) || !strcmp(header, encoded.data);
}

/* False after replying with an error. */
static bool check_version(struct rpc *rpc, const json_t *method, const json_t *params)
{
    const char *const *headers = rpc->exchange->headers;
    const json_t *meta = json_object_get(params, "_meta");
    json_t *declared = json_object_get(meta, META "protocolVersion");
    const char *version = headers[HEADER_MCP_VERSION];
    rpc->stateless = declared || !version_index(version);
    if (declared && !(version && json_text_is(declared, version))) {
        reply_error(rpc, 400, HEADER_MISMATCH,
                    "MCP-Protocol-Version differs from the version in _meta.", NULL);
    } else if (version && version_index(version) == COUNT(versions)) {
        reply_error(
            rpc, 400, UNSUPPORTED_VERSION, "Unsupported protocol version.",
            json_pack("{so so?}", "supported", version_list(), "requested", json_string(version)));
    } else if (rpc->stateless &&
               (!declared || !json_is_object(json_object_get(meta, META "clientCapabilities")))) {
        reply_error(rpc, 400, INVALID_PARAMS,
                    "_meta must carry the protocol version and the client's capabilities.", NULL);
    } else if (rpc->stateless &&
               (!mirrors(headers[HEADER_MCP_METHOD], method) ||
                (json_text_is(method, "tools/call") &&
                 !mirrors(headers[HEADER_MCP_NAME], json_object_get(params, "name"))))) {
        reply_error(rpc, 400, HEADER_MISMATCH,
                    "Mcp-Method and Mcp-Name must repeat what the body says.", NULL);
    } else {
        return true;
    }
    return false;
}

static void dispatch(struct rpc *rpc, const json_t *method, const json_t *params)
{
    if (json_text_is(method, "initialize"))
        initialize(rpc, params);
    else if (!check_version(rpc, method, params))
        return;
    else if (json_text_is(method, "tools/call"))
        call_tool(rpc, params);
    else if (json_text_is(method, "tools/list"))
        reply_cacheable(rpc, json_pack("{so}", "tools", tools_describe()));
    else if (json_text_is(method, "server/discover") && rpc->stateless)
        reply_cacheable(rpc, json_pack("{so s{s{}} ss}", "supportedVersions", version_list(),
                                       "capabilities", "tools", "instructions", INSTRUCTIONS));
    else if (json_text_is(method, "ping") && !rpc->stateless)
        reply_result(rpc, json_object());
    else
        reply_error(rpc, rpc->stateless ? 404 : 200, METHOD_NOT_FOUND, "Method not found.", NULL);
}

void mcp_request(struct exchange *exchange)
{
    struct rpc *rpc = memory_new(sizeof *rpc);
    *rpc = (struct rpc){exchange};
    auto_free char *error = NULL;
    const json_t *message = rpc->message = exchange_read_json(exchange, NULL, &error);
    const json_t *method = json_object_get(message, "method");
    const json_t *id = json_object_get(message, "id");
    if (!message) {
        reply_error(rpc, 400, PARSE_ERROR, error, NULL);
    } else if (!json_text_is(json_object_get(message, "jsonrpc"), "2.0") ||
               !json_is_string(method) || (id && !json_is_string(id) && !json_is_number(id))) {
        reply_error(rpc, 400, INVALID_REQUEST, "Send one JSON-RPC 2.0 request or notification.",
                    NULL);
    } else if (id) {
        dispatch(rpc, method, json_object_get(message, "params"));
    } else if (!bytes_starts_with(json_text(method), "notifications/")) {
        reply_error(rpc, 400, INVALID_REQUEST, "A request needs an id. Nothing was done.", NULL);
    } else {
        json_decref(rpc->message);
        free(rpc);
        exchange->reply.status = 202;
        exchange->finish(exchange);
    }
}
