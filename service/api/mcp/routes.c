#include "api/mcp/mcp.h"

#define VERSION_FIELD "jsonrpc", &field_any, .required = true, .constant = "'2.0'"

static const struct field request_fields[] = {
    {VERSION_FIELD},
    {"id", &field_any, .keywords = "{'type':['string','number']}", .example = "1"},
    {"method", &field_text, .required = true, .example = "'tools/call'"},
    {"params", &field_map, .example = "{'name':'list_doses','arguments':{}}"},
    {0},
};

static const struct field error_fields[] = {
    {"code", &field_integer, .required = true},
    {"message", &field_text, .required = true},
    {"data", &field_any},
    {0},
};

static const struct form error = {{error_fields}};

static const struct field response_fields[] = {
    {VERSION_FIELD},
    {"id", &field_any, .required = true, .keywords = "{'type':['string','number','null']}",
     .example = "1"},
    {"result", &field_map,
     .example = "{'content':[{'type':'text','text':'{\\'records\\':[],\\'cursor\\':null}'}],"
                "'structuredContent':{'records':[],'cursor':null},'isError':false}"},
    {"error", &field_object, .form = &error},
    {0},
};

static const struct form request = {{request_fields}};
static const struct form response = {{response_fields}, .name = "RpcResponse"};

static void answer_metadata(struct exchange *exchange)
{
    const char *issuer = exchange->service->settings->oidc_issuer;
    if (!issuer) {
        exchange_refuse(exchange, &problem_not_found, "Nobody signs in here. Send a token.");
        return;
    }
    auto_free char *base = exchange_base_url(exchange);
    exchange_send_json(exchange, 200,
                       json_pack("{ss+ s[s] s[s] ss}", "resource", base, "/mcp",
                                 "authorization_servers", issuer, "bearer_methods_supported",
                                 "header", "resource_name", "Semel"));
}

/* clang-format off */

#define PROTOCOL_ERROR(status, error) \
    status, "A protocol error.", &response, "{'result':null,'error':" error "}", JSON_MEDIA

const struct route mcp_routes[] = {
    {"POST /mcp", BODY_JSON, "mcpRequest", TOPIC_MCP, "One MCP message, over Streamable HTTP",
     .door = mcp_request, .checks_origin = true, .names_actor = true, .request = &request,
     .answers = ANSWERS(
         {200, "The response.", &response, .media = JSON_MEDIA},
         {202, "A notification was accepted."},
         {PROTOCOL_ERROR(400, "{'code':-32600,'message':'A request needs an id.'}")},
         {400, .problem = &problem_bad_request},
         {PROTOCOL_ERROR(404, "{'code':-32601,'message':'Method not found.'}")},
         {404, .problem = &problem_not_found})},

    {"GET " MCP_METADATA_PATH, BODY_NONE, "mcpMetadata", TOPIC_MCP,
     "Where a host signs in (RFC 9728)", .door = answer_metadata, .open = true,
     .answers = ANSWERS(
         {200, "With --oidc-issuer.", &(const struct form){.is_open = true},
          "{'resource':'https://semel.example/mcp','authorization_servers':['https://id.example']}",
          JSON_MEDIA},
         {404, "Without one.", .problem = &problem_not_found})},
    {0},
};

/* clang-format on */
