#include "server/head.h"

#include "base/url.h"
#include "files/import/import.h"
#include "server/target.h"

#include <microhttpd.h>
#include <strings.h>

static const char *const header_names[HEADER_COUNT] = {
    [HEADER_AUTHORIZATION] = "Authorization",
    [HEADER_ACTOR] = "Semel-Actor",
    [HEADER_CONTENT_ENCODING] = "Content-Encoding",
    [HEADER_CONTENT_LENGTH] = "Content-Length",
    [HEADER_CONTENT_TYPE] = "Content-Type",
    [HEADER_HOST] = "Host",
    [HEADER_IDEMPOTENCY_KEY] = "Idempotency-Key",
    [HEADER_IF_MATCH] = "If-Match",
    [HEADER_IF_NONE_MATCH] = "If-None-Match",
    [HEADER_MCP_METHOD] = "Mcp-Method",
    [HEADER_MCP_NAME] = "Mcp-Name",
    [HEADER_MCP_VERSION] = "MCP-Protocol-Version",
    [HEADER_ORIGIN] = "Origin",
    [HEADER_TRACEPARENT] = "traceparent",
    [HEADER_TRANSFER_ENCODING] = "Transfer-Encoding",
};

/* Where the body ends is in doubt, or it is not wanted: answer now, and close the connection. */
static void refuse_early(struct request *request, const struct problem *problem,
                         const char *message)
{
    if (!request->refused_early)
        request->refusal = NULL;
    request_refuse(request, problem, message);
    request->refused_early = request->is_last = true;
}

static bool is_framing(enum header header)
{
    return header == HEADER_CONTENT_LENGTH || header == HEADER_TRANSFER_ENCODING;
}

static void take_repeat(struct request *request, enum header header, struct bytes value)
{
    if (header == HEADER_IF_MATCH || header == HEADER_IF_NONE_MATCH ||
        header == HEADER_CONTENT_ENCODING)
        request_set_header(request, header,
                           memory_format("%s, %.*s", request->exchange.headers[header],
                                         (int)value.size, value.data));
    else if (is_framing(header))
        refuse_early(request, &problem_bad_request,
                     "Content-Length or Transfer-Encoding is given twice.");
    else if (header == HEADER_IDEMPOTENCY_KEY)
        request_refuse(request, &problem_invalid_idempotency_key, NULL);
    else if (header == HEADER_TRACEPARENT)
        request->exchange.headers[header] = ""; /* Neither counts, and the request goes on. */
    else if (header != HEADER_CONTENT_TYPE)
        request_refuse(request, &problem_bad_request,
                       "A header that takes one value is given twice.");
}

/* `is_kept` says that the value lasts as long as the request, and has a NUL after it. */
static void take_value(struct request *request, enum header header, struct bytes value,
                       bool is_kept)
{
    size_t size = value.size;
    while (size && (value.data[size - 1] == ' ' || value.data[size - 1] == '\t'))
        size--;
    if (request->exchange.headers[header])
        take_repeat(request, header, (struct bytes){value.data, size});
    else if (is_kept && size == value.size)
        request->exchange.headers[header] = value.data;
    else
        request_set_header(request, header, memory_text(value.data, size));
}

/* Before 1.0, libmicrohttpd adds the further lines of a folded header (RFC 9112, 5.2) to a copy of
 * its name, which then lies behind the value. An Idempotency-Key or If-Match would go unseen. */
static bool take_folded(struct request *request, const char *name, struct bytes value)
{
    if ((uintptr_t)name < (uintptr_t)value.data || *MHD_get_version() != '0')
        return false;
    for (enum header header = 0; header < HEADER_COUNT; header++) {
        size_t size = strlen(header_names[header]);
        if (strncasecmp(name, header_names[header], size) != 0 || name[size] == '-')
            continue;
        auto_free char *whole =
            memory_format("%s%s%s", value.data, value.size ? " " : "", name + size);
        if (is_framing(header))
            refuse_early(request, &problem_bad_request,
                         "Content-Length or Transfer-Encoding is folded over two lines.");
        take_value(request, header, bytes_from(whole), false);
        return true;
    }
    return false;
}

static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   size_t name_size, const char *value, size_t size)
{
    (void)kind;
    struct request *request = context;
    if (value && take_folded(request, name, (struct bytes){value, size}))
        return MHD_YES;
    if (strcspn(name, " \t") != name_size)
        refuse_early(request, &problem_bad_request, "A header's name has white space in it.");
    enum header header = 0;
    while (header < HEADER_COUNT && strcasecmp(name, header_names[header]) != 0)
        header++;
    if (header < HEADER_COUNT)
        take_value(request, header, (struct bytes){value ? value : "", size}, true);
    return MHD_YES;
}

size_t head_body_limit(const struct request *request)
{
    enum body body = request->route ? request->route->body : BODY_NONE;
    if (body == BODY_STREAM)
        return SIZE_MAX;
    return body == BODY_FILE ? IMPORT_LIMIT
                             : exchange_json_limit(request->exchange.service->settings);
}

static void check_framing(struct request *request, const char *version)
{
    const char *length = request->exchange.headers[HEADER_CONTENT_LENGTH];
    const char *encoding = request->exchange.headers[HEADER_TRANSFER_ENCODING];
    /* RFC 9112, 6.1: a proxy on the way may not have known chunks, so trust nothing after them. */
    if (encoding && !strcmp(version, MHD_HTTP_VERSION_1_0))
        request->is_last = true;
    if (length && encoding)
        refuse_early(request, &problem_bad_request,
                     "Send Content-Length or Transfer-Encoding, not both.");
    else if (encoding && (strcasecmp(encoding, "chunked") != 0 ||
                          request->rewritten_headers[HEADER_TRANSFER_ENCODING]))
        refuse_early(request, &problem_bad_request, "The only Transfer-Encoding taken is chunked.");
    else if (length && strtoull(length, NULL, 10) > head_body_limit(request))
        refuse_early(request, &problem_too_large, NULL);
}

/* The path is split before it is decoded, so an encoded slash stays inside its segment. */
static void find_route(struct request *request, const char *verb)
{
    struct exchange *exchange = &request->exchange;
    struct bytes path = {request->target, strcspn(request->target, "?")};
    struct bytes id;
    exchange->query = path.data[path.size] ? path.data + path.size + 1 : NULL;
    request->route = route_match(verb, path, &id, &request->allowed);
    if (request->route) {
        exchange->surface = request->route->name;
        if (id.data && !(exchange->path_id = request->path_id = url_decode(id, false)))
            request_refuse(request, &problem_not_found, NULL);
        if (request->route->checks_origin && exchange->headers[HEADER_ORIGIN] &&
            !exchange_origin_is_listed(exchange))
            request_refuse(request, &problem_forbidden,
                           "This Origin is not among the allowed origins.");
        return;
    }
    request->is_ping = !strcmp(verb, "OPTIONS") && !strcmp(request->target, "*");
    if (request->is_ping)
        return;
    exchange->reply.allow = request->allowed.data;
    request->is_preflight =
        request->allowed.size && !strcmp(verb, "OPTIONS") && exchange_origin_is_listed(exchange);
    if (!request->allowed.size)
        request_refuse(request, &problem_not_found,
                       "There is no such route. /openapi.json lists them.");
    else if (!request->is_preflight)
        request_refuse(request, &problem_method_not_allowed, NULL);
}

static void check_cap(struct request *request)
{
    static const char full[] = "This replica has too many connections. Send it again.";
    if (connection_take_seat(request->connection))
        return;
    request->is_last = true;
    if (request->route && request->route->beyond_cap)
        return;
    /* A small body is read first, because only a few early refusals can linger at a time. */
    const char *length = request->exchange.headers[HEADER_CONTENT_LENGTH];
    if (request->exchange.headers[HEADER_TRANSFER_ENCODING] ||
        (length && strtoull(length, NULL, 10) > SMALL_BYTES))
        refuse_early(request, &problem_unavailable, full);
    else
        request_refuse(request, &problem_unavailable, full);
}

void head_read(struct request *request, const char *verb, const char *version)
{
    MHD_get_connection_values_n(request->mhd, MHD_HEADER_KIND, take_header, request);
    target_normalize(request);
    find_route(request, verb);
    check_framing(request, version);
    check_cap(request);
}
