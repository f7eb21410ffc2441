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
    {0},
};

/* clang-format on */
