#include "api/rest/head.h"

#include "base/url.h"
#include "files/import/import.h"
#include "server/fields.h"

#include <ctype.h>
#include <strings.h>

static const char *const header_names[HEADER_COUNT] = {
    [HEADER_AUTHORIZATION] = "Authorization",
    [HEADER_ACTOR] = "Semel-Actor",
    [HEADER_CONTENT_ENCODING] = "Content-Encoding",
    [HEADER_CONTENT_TYPE] = "Content-Type",
    [HEADER_HOST] = "Host",
    [HEADER_IDEMPOTENCY_KEY] = "Idempotency-Key",
    [HEADER_IF_MATCH] = "If-Match",
    [HEADER_IF_NONE_MATCH] = "If-None-Match",
    [HEADER_LAST_EVENT_ID] = "Last-Event-ID",
    [HEADER_MCP_METHOD] = "Mcp-Method",
    [HEADER_MCP_NAME] = "Mcp-Name",
    [HEADER_MCP_VERSION] = "MCP-Protocol-Version",
    [HEADER_ORIGIN] = "Origin",
    [HEADER_TRACEPARENT] = "traceparent",
};

static void take_repeat(struct request *request, enum header header, struct bytes value)
{
    if (header == HEADER_IF_MATCH || header == HEADER_IF_NONE_MATCH ||
        header == HEADER_CONTENT_ENCODING)
        request_set_header(request, header,
                           memory_format("%s, %.*s", request->exchange.headers[header],
                                         (int)value.size, value.data));
    else if (header == HEADER_IDEMPOTENCY_KEY)
        http_refuse(&request->http, &problem_invalid_idempotency_key, NULL);
    else if (header == HEADER_TRACEPARENT)
        request->exchange.headers[header] = ""; /* Neither counts, and the request goes on. */
    else if (header != HEADER_CONTENT_TYPE && header != HEADER_LAST_EVENT_ID)
        http_refuse(&request->http, &problem_bad_request,
                    "A header that takes one value is given twice.");
}

/* `is_kept` says that the value lasts as long as the request, and has a NUL after it. */
static void take_value(struct request *request, enum header header, struct bytes value,
                       bool is_kept)
{
    if (request->exchange.headers[header])
        take_repeat(request, header, value);
    else if (is_kept)
        request->exchange.headers[header] = value.data;
    else
        request_set_header(request, header, memory_text(value.data, value.size));
}

void head_take_header(struct http_request *http, struct bytes name, struct bytes value)
{
    for (enum header header = 0; header < HEADER_COUNT; header++) {
        if ((*name.data | ' ') == (*header_names[header] | ' ') &&
            header_is(name, header_names[header])) {
            take_value((struct request *)http, header, value, !value.data[value.size]);
            return;
        }
    }
}

/* RFC 9112, 5.2. An Idempotency-Key or If-Match would otherwise go unseen. */
bool head_take_folded(struct http_request *http, const char *joined, struct bytes value)
{
    for (enum header header = 0; header < HEADER_COUNT; header++) {
        size_t size = strlen(header_names[header]);
        if (strncasecmp(joined, header_names[header], size) != 0 || joined[size] == '-')
            continue;
        auto_free char *whole = memory_format("%s %s", value.data, joined + size);
        take_value((struct request *)http, header, header_trim(bytes_from(whole)), false);
        return true;
    }
    return !strpbrk(joined, " \t");
}

size_t head_body_limit(const struct request *request)
{
    enum body body = request->route ? request->route->body : BODY_NONE;
    if (body == BODY_STREAM)
        return SIZE_MAX;
    return body == BODY_FILE ? IMPORT_LIMIT
                             : exchange_json_limit(request->exchange.service->settings);
}

void head_decode_unreserved(char *target)
{
    char *out = target + strcspn(target, "%?");
    const char *in = out;
    while (*in && *in != '?') {
        if (*in != '%') {
            *out++ = *in++;
            continue;
        }
        if (!isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2]))
            break;
        int meant = (int)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
        bool unreserved = isalnum(meant) || (meant && strchr("-._~", meant));
        *out++ = (char)(unreserved ? meant : '%');
        in += unreserved ? 3 : 1;
    }
    memmove(out, in, strlen(in) + 1);
}

/* The path is split before it is decoded, so an encoded slash stays inside its segment. */
static void find_route(struct request *request)
{
    struct http_request *http = &request->http;
    struct exchange *exchange = &request->exchange;
    struct bytes path = {http->target, strcspn(http->target, "?")};
    struct bytes id;
    exchange->query = path.data[path.size] ? path.data + path.size + 1 : NULL;
    request->route = route_match(http->verb, path, &id, &request->allowed);
    if (request->route) {
        exchange->surface = request->route->name;
        if (id.data && !(exchange->path_id = request->path_id = url_decode(id, false)))
            http_refuse(http, &problem_not_found, NULL);
        if (request->route->checks_origin && exchange->headers[HEADER_ORIGIN] &&
            !exchange_origin_is_listed(exchange))
            http_refuse(http, &problem_forbidden, "This Origin is not among the allowed origins.");
        return;
    }
    bool is_options = !strcmp(http->verb, "OPTIONS");
    request->is_ping = is_options && !strcmp(http->target, "*");
    if (request->is_ping)
        return;
    exchange->reply.allow = request->allowed.data;
    request->is_preflight =
        request->allowed.size && is_options && exchange_origin_is_listed(exchange);
    if (!request->allowed.size)
        http_refuse(http, &problem_not_found, "There is no such route. /openapi.json lists them.");
    else if (!request->is_preflight)
        http_refuse(http, &problem_method_not_allowed, NULL);
}

/* IANA's content codings. Some clients put a charset into that header, which says nothing. */
static bool names_coding(const char *list)
{
    static const char codings[] = "aes128gcm,br,compress,dcb,dcz,deflate,exi,gzip,pack200-gzip,"
                                  "x-compress,x-gzip,zstd";
    const char *rest = codings;
    for (struct bytes coding; list && header_next_item(&rest, &coding);) {
        auto_free char *name = memory_text(coding.data, coding.size);
        if (header_has_item(list, name))
            return true;
    }
    return false;
}

void head_finish(struct http_request *http)
{
    struct request *request = (struct request *)http;
    request_init(request);
    if (http->host.data && http->host.data != request->exchange.headers[HEADER_HOST])
        request_set_header(request, HEADER_HOST, memory_text(http->host.data, http->host.size));
    head_decode_unreserved(http->target);
    find_route(request);
    const struct route *route = request->route;
    bool has_body = http->length > 0 || http->length == UNKNOWN_LENGTH;
    if (route && route->body != BODY_NONE && has_body &&
        names_coding(request->exchange.headers[HEADER_CONTENT_ENCODING]))
        http_refuse(http, &problem_unsupported_encoding, NULL);
    if (http->length > 0 && (uint64_t)http->length > head_body_limit(request))
        http_refuse_early(http, &problem_too_large, NULL);
    if (route && route->beyond_cap)
        http->is_beyond_cap = false;
}
