#include "proxy/head.h"

#include "proxy/key.h"
#include "proxy/mcp_relay.h"

#include <netdb.h>
#include <netinet/in.h>

void proxy_take_header(struct http_request *http, struct bytes name, struct bytes value)
{
    lines_add(&((struct proxy_request *)http)->message.lines, name, value);
}

/* RFC 9110, 7.6.2. The last hop answers for itself. */
static void count_hop(struct proxy_request *request, const struct line *line, struct lines *out)
{
    long long hops = strtoll(line->value, NULL, 10);
    auto_free char *fewer = memory_format("%lld", hops - 1);
    lines_add_text(out, line->name, fewer);
    if (!hops && *request->http.verb == 'T')
        http_refuse(&request->http, &problem_not_implemented, "This proxy echoes no TRACE.");
    request->is_own_answer = !hops;
    request->transfer.answer.status = hops ? 0 : 204;
}

static void add_caller(const struct sockaddr *address, struct buffer *callers)
{
    char text[NI_MAXHOST] = "unknown";
    socklen_t size =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    getnameinfo(address, size, text, sizeof text, NULL, 0, NI_NUMERICHOST);
    buffer_text(callers, text);
}

/* Those by which a gateway says how the first request was addressed. */
static bool is_gateways(const struct line *line)
{
    return header_has_item("Forwarded,X-Forwarded-Host,X-Forwarded-Proto,X-Forwarded-Port,"
                           "X-Forwarded-Prefix,X-Forwarded-Scheme,X-Forwarded-Ssl",
                           line->name);
}

static void add_own_lines(const struct proxy_request *request, struct lines *lines,
                          struct buffer *callers)
{
    const struct http_request *http = &request->http;
    lines_add_text(lines, "Via", http->is_http_1_0 ? "1.0 semel" : "1.1 semel");
    add_caller(http_peer(http), callers);
    lines_add_text(lines, "X-Forwarded-For", callers->data);
    if (http->host.data && !lines_get(lines, "X-Forwarded-Host"))
        lines_add(lines, bytes_from("X-Forwarded-Host"), http->host);
    if (!lines_get(lines, "X-Forwarded-Proto"))
        lines_add_text(lines, "X-Forwarded-Proto", "http");
}

static void rewrite_lines(struct proxy_request *request)
{
    struct http_request *http = &request->http;
    struct lines *given = &request->message.lines;
    struct lines lines = {0};
    auto_buffer callers = {0};
    bool counts_hops = !strcmp(http->verb, "OPTIONS") || !strcmp(http->verb, "TRACE");
    bool is_trusted = peers_have(&request->plan->trusted_peers, http_peer(http));
    const char *key = key_header(request->plan, given);
    size_t keys = lines_count(given, key);
    if (!lines_keep_end_to_end(given) || lines_count(given, key) != keys)
        http_refuse(http, &problem_bad_request,
                    "Connection is longer than 1 kB, or names the key's header.");
    const char *forwarded_host = is_trusted ? NULL : lines_get(given, "X-Forwarded-Host");
    if (forwarded_host)
        request->message.untrusted_host = memory_text(forwarded_host, strlen(forwarded_host));
    if (http->host.data)
        lines_add(&lines, bytes_from("Host"), http->host);
    for (struct line line = {0}; lines_next(given, &line);) {
        if (line_is(&line, "X-Forwarded-For"))
            buffer_format(&callers, "%s%s", line.value, *line.value ? ", " : "");
        else if (counts_hops && line_is(&line, "Max-Forwards") && *line.value &&
                 !line.value[strspn(line.value, "0123456789")])
            count_hop(request, &line, &lines);
        else if (!line_is(&line, "Expect") && !line_is(&line, "Host") &&
                 (is_trusted || !is_gateways(&line)))
            lines_add_text(&lines, line.name, line.value);
    }
    add_own_lines(request, &lines, &callers);
    lines_free(given);
    *given = lines;
}

void proxy_finish_head(struct http_request *http)
{
    struct proxy_request *request = (struct proxy_request *)http;
    struct message *message = &request->message;
    const struct proxy *proxy = http->loop->context;
    request->plan = &proxy->plan;
    request->service = proxy->service;
    /* All of the proxy's callers have the share of one token. */
    http->payer = (struct payer){proxy->plan.tenant, "proxy"};
    message->verb = http->verb;
    message->target = http->target;
    message->length = http->length;
    if (!lines_are_within_limits(&message->lines)) {
        http_refuse_early(http, &problem_headers_too_large, NULL);
        return;
    }
    if (!strcmp(http->verb, "HEAD") && message_has_body(message))
        http_refuse_early(http, &problem_bad_request, "A HEAD request has no body.");
    if (!strcmp(http->verb, "CONNECT") ||
        header_has_item(lines_get(&message->lines, "Upgrade"), "websocket"))
        http_refuse_early(http, &problem_upgrade_not_supported, NULL);
    rewrite_lines(request);
    request->is_mcp = mcp_relay_has_path(request);
    if (request->is_mcp)
        request->may_have_key = !strcmp(message->verb, "POST") || !strcmp(message->verb, "DELETE");
    else if (!message_is_safe(message))
        key_read_head(request);
    if (request->may_have_key && message->length > KEYED_BODY_LIMIT)
        http_refuse_early(http, &problem_too_large, KEYED_BODY_TOO_LARGE);
}
