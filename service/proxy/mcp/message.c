#include "proxy/mcp/message.h"

#include "base/json_walk.h"

struct bytes mcp_find(struct bytes json, const char *const *names)
{
    struct scanner scanner = {json};
    struct bytes found = json.size ? scan_root(&scanner) : NO_BYTES;
    for (; *names && found.data; names++)
        found = scan_member(&scanner, found, *names);
    return found;
}

json_t *mcp_parse(struct bytes json)
{
    return json.size ? scan_parse(&(struct scanner){json}, json) : NULL;
}

static struct mcp_message read_one(struct scanner *scanner, struct bytes object)
{
    struct mcp_message message = {MCP_OTHER, scan_member(scanner, object, "id")};
    json_auto_t *method = mcp_parse(scan_member(scanner, object, "method"));
    if (json_text_is(method, "tools/call")) {
        message.kind = message.id.data ? MCP_CALL : MCP_BATCHED_CALL;
        message.tool = MCP_FIND(object, "params", "name");
    } else if (json_text_is(method, "tools/list") && message.id.data) {
        message.kind = MCP_LIST;
    } else if (json_text_is(method, "notifications/cancelled")) {
        message = (struct mcp_message){MCP_CANCELLATION, MCP_FIND(object, "params", "requestId")};
    } else if (json_text_is(method, "notifications/tools/list_changed")) {
        message.kind = MCP_LIST_CHANGED;
    } else if (!method) {
        message.result = scan_member(scanner, object, "result");
        message.error = scan_member(scanner, object, "error");
        message.kind = message.result.data || message.error.data ? MCP_RESPONSE : MCP_OTHER;
    }
    return message;
}

struct mcp_message mcp_read(struct bytes text)
{
    struct scanner scanner = {text};
    struct bytes root = text.size ? scan_root(&scanner) : NO_BYTES;
    struct mcp_message message = read_one(&scanner, root);
    for (struct bytes element = NO_BYTES; scan_element(&scanner, root, &element);) {
        enum mcp_kind kind = read_one(&scanner, element).kind;
        if (kind == MCP_CALL || kind == MCP_BATCHED_CALL)
            message.kind = MCP_BATCHED_CALL;
    }
    bool is_message = bytes_starts_with(root, "{") || bytes_starts_with(root, "[");
    return scanner.fault || !is_message ? (struct mcp_message){MCP_UNREADABLE} : message;
}

void mcp_write_response(struct buffer *out, struct bytes id, const char *member, struct bytes value)
{
    buffer_text(out, "{\"jsonrpc\":\"2.0\",\"id\":");
    json_compact(out, id);
    buffer_format(out, ",\"%s\":", member);
    json_compact(out, value);
    buffer_char(out, '}');
}

void mcp_write_refusal(struct buffer *out, enum mcp_kind kind)
{
    static const char unreadable[] =
        "{\"code\":-32700,\"message\":\"The message is not plain, valid JSON of up to 32 MiB.\"}";
    static const char batched[] =
        "{\"code\":-32600,\"message\":\"Send each tools/call alone, with an id.\"}";
    mcp_write_response(out, bytes_from("null"), "error",
                       bytes_from(kind == MCP_UNREADABLE ? unreadable : batched));
}
