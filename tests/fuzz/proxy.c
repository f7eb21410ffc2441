#include "fuzz/proxy.h"

#include "base/trace.h"
#include "fuzz/targets.h"
#include "proxy/coding.h"
#include "proxy/comparison.h"
#include "proxy/mcp/catalog.h"
#include "proxy/mcp/events.h"
#include "proxy/mcp/result.h"

static bool is_same_answer(const struct answer *left, const struct answer *right)
{
    return left->status == right->status &&
           bytes_equal(buffer_bytes(&left->lines.text), buffer_bytes(&right->lines.text)) &&
           bytes_equal(buffer_bytes(&left->body), buffer_bytes(&right->body));
}

static void require_replayable(const struct answer *answer)
{
    CLEANUP(answer_free) struct answer again = {0};
    auto_buffer text = {0};
    answer_write(&text, answer);
    REQUIRE(answer_read(buffer_bytes(&text), &again) && is_same_answer(answer, &again));
    for (struct line line = {0}; lines_next(&again.lines, &line);)
        REQUIRE(header_is_token(bytes_from(line.name)) && !strpbrk(line.value, "\r\n"));
}

void fuzz_proxy_result(struct bytes input)
{
    CLEANUP(answer_free) struct answer answer = {0};
    if (answer_read(input, &answer))
        require_replayable(&answer);
}

/* Returns what follows the empty line. */
static struct bytes take_lines(struct bytes input, struct lines *lines)
{
    for (const char *end; input.size && (end = memchr(input.data, '\n', input.size));) {
        struct bytes line = {input.data, (size_t)(end - input.data)};
        input = (struct bytes){end + 1, input.size - line.size - 1};
        const char *colon = memchr(line.data, ':', line.size);
        if (!line.size)
            break;
        if (colon)
            lines_add(lines, (struct bytes){line.data, (size_t)(colon - line.data)},
                      (struct bytes){colon + 1, (size_t)(end - colon - 1)});
        else
            lines_continue(lines, line);
    }
    return input;
}

void fuzz_proxy_message(struct bytes input)
{
    CLEANUP(answer_free) struct answer answer = {.status = 200};
    buffer_add(&answer.body, take_lines(input, &answer.lines));
    struct trace_id trace;
    if (trace_read(lines_get(&answer.lines, "traceparent"), &trace))
        REQUIRE(strspn(trace.text, "0123456789abcdef") == sizeof trace.text - 1);
    lines_keep_end_to_end(&answer.lines);
    REQUIRE(!lines_get(&answer.lines, "Connection") && !lines_get(&answer.lines, "Content-Length"));
    if (lines_are_within_limits(&answer.lines))
        require_replayable(&answer);

    const struct plan plan = {&(struct settings){.proxy_credential_headers = "Authorization",
                                                 .proxy_credential_cookies = "a",
                                                 .proxy_ignore = "/a/0"}};
    const char *target = lines_get(&answer.lines, "Target");
    auto_free char *kept = target ? memory_text(target, strlen(target)) : NULL;
    const struct digest key = {{1}};
    struct message message = {
        .verb = "POST", .target = kept ? kept : "/", .lines = answer.lines, .body = answer.body};
    struct digest before = comparison_fingerprint(shared_vault(), &plan, &key, &message);
    lines_add(&answer.lines, bytes_from("Authorization"), bytes_from("another"));
    message.lines = answer.lines;
    struct digest after = comparison_fingerprint(shared_vault(), &plan, &key, &message);
    REQUIRE(!bytes_equal(BYTES_OF(before), BYTES_OF(after)));
    REQUIRE(comparison_difference(&before, &after) == DIFFERENT_CREDENTIALS);

    const size_t limit = 1 << 20;
    if (!coding_is_accepted(&answer.lines, &answer) && coding_remove(&answer, limit))
        REQUIRE(answer.body.size <= limit && !lines_get(&answer.lines, "Content-Encoding"));
}

static json_t *load(struct bytes text)
{
    return json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

/* A double such as 45e18 is written without an exponent, which as an integer is beyond jansson. */
static bool is_json(const struct buffer *text)
{
    json_auto_t *value = json_loadb(
        text->data, text->size, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    return value != NULL;
}

void fuzz_mcp_message(struct bytes input)
{
    const struct mcp_message message = mcp_read(input);
    json_auto_t *whole = input.size ? load(input) : NULL;
    if (json_text_is(json_object_get(whole, "method"), "tools/call"))
        REQUIRE(message.kind == MCP_CALL || message.kind >= MCP_UNREADABLE);
    if (message.kind != MCP_RESPONSE || !message.id.data)
        return;
    auto_buffer stored = {0};
    if (mcp_result_meaning(&message) == RESPONSE_FINAL) {
        mcp_result_write_stored(&stored, &message);
        REQUIRE(!whole || is_json(&stored));
    }
    if (!message.result.data)
        return;
    struct catalog catalog = {PTHREAD_MUTEX_INITIALIZER};
    auto_buffer tools = {0};
    auto_buffer response = {0};
    catalog_learn(&catalog, message.result, &tools);
    catalog_forget(&catalog);
    mcp_write_response(&response, message.id, "result", buffer_bytes(&tools));
    REQUIRE(!whole || is_json(&response));
}

static void copy_events(struct bytes input, size_t piece, struct buffer *out)
{
    CLEANUP(sse_free) struct sse events = {0};
    for (size_t at = 0; at < input.size; at += piece) {
        struct bytes text = {input.data + at, input.size - at < piece ? input.size - at : piece};
        for (struct bytes data; (data = sse_next(&events, &text)).data;)
            sse_write(out, data);
    }
}

void fuzz_mcp_events(struct bytes input)
{
    auto_buffer whole = {0};
    auto_buffer cut = {0};
    copy_events(input, input.size, &whole);
    copy_events(input, 1, &cut);
    REQUIRE(bytes_equal(buffer_bytes(&whole), buffer_bytes(&cut)));
}
