#include "proxy/mcp/result.h"

#include "base/text.h"

enum {
    DESCRIBED_BYTES = 4000,
    INVALID_PARAMS = -32602,
    CONNECTION_CLOSED = -32000,
    REQUEST_TIMEOUT = -32001,
};

/* Parse error, invalid request, unknown method, the refusals of revision 2026-07-28 (a header, a
 * capability, the version), and the call for an elicitation by URL. */
static const int64_t codes_before_work[] = {-32700, -32600, -32601, -32020, -32021, -32022, -32042};

static bool contains(const char *text, const char *part)
{
    return text && strstr(text, part);
}

/* The official SDKs give this code to a result that fails their check too, when the work is done.
 */
static bool is_about_params(const char *text)
{
    return !contains(text, "Output validation") && !contains(text, " result") &&
           !contains(text, "tructured content") && !contains(text, "Elicitation");
}

static enum response_meaning meaning_of_error(struct bytes error)
{
    json_auto_t *code = mcp_parse(MCP_FIND(error, "code"));
    json_auto_t *message = mcp_parse(MCP_FIND(error, "message"));
    int64_t number = json_integer_value(code);
    for (size_t i = 0; i < COUNT(codes_before_work); i++)
        if (number == codes_before_work[i])
            return RESPONSE_NOTHING_DONE;
    if (number == INVALID_PARAMS && is_about_params(json_text(message).data))
        return RESPONSE_NOTHING_DONE;
    return number == CONNECTION_CLOSED || number == REQUEST_TIMEOUT ? RESPONSE_UNKNOWN
                                                                    : RESPONSE_FINAL;
}

/* Those SDKs report an unknown tool and invalid params as a tool error, in these words. */
static bool is_refusal_of_sdk(struct bytes result)
{
    static const char code[] = "MCP error -32602: ";
    json_auto_t *is_error = mcp_parse(MCP_FIND(result, "isError"));
    json_auto_t *content = json_is_true(is_error) ? mcp_parse(MCP_FIND(result, "content")) : NULL;
    struct bytes text = json_get_bytes(json_array_get(content, 0), "text");
    bool has_code = bytes_starts_with(text, code);
    if (has_code)
        text = bytes_from(text.data + strlen(code));
    return bytes_starts_with(text, "Input validation error") ||
           bytes_starts_with(text, "Unknown tool") ||
           (has_code && (bytes_starts_with(text, "Invalid arguments for tool") ||
                         bytes_starts_with(text, "Tool ")));
}

enum response_meaning mcp_result_meaning(const struct mcp_message *response)
{
    if (!response->result.data)
        return meaning_of_error(response->error);
    json_auto_t *type = mcp_parse(MCP_FIND(response->result, "resultType"));
    return json_text_is(type, "input_required") || is_refusal_of_sdk(response->result)
               ? RESPONSE_NOTHING_DONE
               : RESPONSE_FINAL;
}

void mcp_result_write_stored(struct buffer *out, const struct mcp_message *response)
{
    buffer_text(out, response->result.data ? "" : "{\"rpcError\":");
    json_compact(out, response->result.data ? response->result : response->error);
    buffer_text(out, response->result.data ? "" : "}");
}

/* Takes the reference. */
static void write_result(struct buffer *out, const struct mcp_asker *asker, json_t *result)
{
    auto_buffer text = {0};
    if (asker->wants_result_type && !json_object_get(result, "resultType"))
        json_object_set_new(result, "resultType", json_string("complete"));
    json_write(&text, result);
    json_decref(result);
    mcp_write_response(out, asker->id, "result", buffer_bytes(&text));
}

static json_t *text_result(struct bytes text)
{
    return json_pack("{s[{ss so}]}", "content", "type", "text", "text", json_from_bytes(text));
}

void mcp_result_write_error(struct buffer *out, const struct mcp_asker *asker, const char *code,
                            const char *text)
{
    auto_free char *whole = memory_format("%s: %s", code, text);
    json_t *result = text_result(bytes_from(whole));
    json_object_set_new(result, "isError", json_true());
    write_result(out, asker, result);
}

static bool is_tools_own(const json_t *result)
{
    return bytes_starts_with(json_verbatim_source(json_object_get(result, "content")), "[") ||
           json_object_get(result, "structuredContent") || json_object_get(result, "resultType") ||
           json_object_get(result, "task");
}

void mcp_result_write_replay(struct buffer *out, const struct mcp_asker *asker, const json_t *entry)
{
    static const struct json_slices members = {1, .all_names = true};
    if (json_get_flag(entry, "resultOmitted")) {
        mcp_result_write_error(
            out, asker, "result_omitted",
            "This call was made and is done, but its result was not kept. Do not make it again.");
        return;
    }
    struct bytes stored = json_verbatim_source(json_object_get(entry, "result"));
    json_auto_t *result = json_read(stored, &members, NULL);
    struct bytes error = json_verbatim_source(json_object_get(result, "rpcError"));
    if (error.data) {
        mcp_write_response(out, asker->id, "error", error);
    } else if (is_tools_own(result)) {
        write_result(out, asker, json_incref(result));
    } else {
        json_t *wrapped = text_result(json_text(result).data ? json_text(result) : stored);
        if (json_is_object(result))
            json_object_set(wrapped, "structuredContent", result);
        write_result(out, asker, wrapped);
    }
}

void mcp_result_describe(struct buffer *out, const json_t *entry)
{
    const json_t *state = json_object_get(entry, "state");
    struct bytes stored = json_verbatim_source(json_object_get(entry, "result"));
    if (json_text_is(state, "in_progress")) {
        buffer_text(out, "It is still running.");
    } else if (json_text_is(state, "absent")) {
        buffer_text(out, "It did not take effect.");
    } else if (!json_text_is(state, "completed")) {
        buffer_text(
            out,
            "Its outcome is unknown (outcome_unknown): it may have taken effect. Do not try again until a person has checked.");
    } else if (json_get_flag(entry, "resultOmitted")) {
        buffer_text(out, "It is done, and its result was not kept.");
    } else {
        buffer_text(out, "Its result was: ");
        text_add_line(out, stored, DESCRIBED_BYTES);
    }
}
