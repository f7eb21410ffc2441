#include "proxy/arrival.h"

#include "api/rest/rest.h"
#include "call/guard.h"
#include "proxy/comparison.h"

#include <microhttpd.h>
#include <netdb.h>
#include <strings.h>

/* Where the body ends is in doubt, or it is not wanted: answer now, and close the connection. */
static void refuse_early(struct passage *passage, const struct problem *problem,
                         const char *message)
{
    passage_refuse(passage, problem, message);
    passage->refused_early = passage->is_last = true;
}

static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   size_t name_size, const char *value, size_t size)
{
    (void)kind;
    struct passage *passage = context;
    /* Before 1.0, libmicrohttpd joins a folded line to a copy of the name, behind the value. */
    if (value && (uintptr_t)name > (uintptr_t)value && *MHD_get_version() == '0')
        refuse_early(passage, &problem_bad_request, "A header is folded over two lines.");
    if (!lines_add(&passage->message.lines, (struct bytes){name, name_size},
                   (struct bytes){value, size}))
        refuse_early(passage, &problem_bad_request, "A header has a character that it may not.");
    return MHD_YES;
}

static void read_framing(struct passage *passage, const char *version)
{
    struct message *message = &passage->message;
    const char *length = lines_get(&message->lines, "Content-Length");
    /* As libmicrohttpd sees it, since it takes no white space after the word. */
    const char *encoding =
        MHD_lookup_connection_value(passage->mhd, MHD_HEADER_KIND, "Transfer-Encoding");
    message->length = length ? strtoll(length, NULL, 10) : NO_BODY;
    if (encoding)
        message->length = UNKNOWN_LENGTH;
    passage->knows_no_chunks = !strcmp(version, MHD_HTTP_VERSION_1_0);
    passage->is_last |= encoding && passage->knows_no_chunks;
    if (lines_count(&message->lines, "Content-Length") +
            lines_count(&message->lines, "Transfer-Encoding") >
        1)
        refuse_early(passage, &problem_bad_request,
                     "Send one Content-Length or one Transfer-Encoding.");
    else if (encoding && strcasecmp(encoding, "chunked") != 0)
        refuse_early(passage, &problem_bad_request, "The only Transfer-Encoding taken is chunked.");
    else if (!strcmp(message->verb, "HEAD") && (encoding || message->length > 0))
        refuse_early(passage, &problem_bad_request, "A HEAD request has no body.");
}

/* Returns the authority of a target in absolute form, which takes the place of Host. */
static char *read_target(struct passage *passage)
{
    struct buffer *target = &passage->message.target;
    char *authority = NULL;
    if (!strncasecmp(target->data, "http://", 7) || !strncasecmp(target->data, "https://", 8)) {
        const char *start = strchr(target->data, '/') + 2;
        const char *path = start + strcspn(start, "/?#");
        authority = memory_text(start, (size_t)(path - start));
        auto_free char *rest = memory_format("%s%s", *path == '/' ? "" : "/", path);
        buffer_truncate(target, 0);
        buffer_text(target, rest);
    }
    bool valid = *target->data == '/' ||
                 (!strcmp(target->data, "*") && !strcmp(passage->message.verb, "OPTIONS"));
    for (const char *at = target->data; *at; at++)
        valid &= (unsigned char)*at > ' ' && *at != 0x7f;
    if (!valid || (authority && (!*authority || strpbrk(authority, "@ \t\r"))))
        passage_refuse(passage, &problem_bad_request, "The request's target is not a path.");
    return authority;
}

static void add(struct lines *lines, const char *name, const char *value)
{
    lines_add(lines, bytes_from(name), bytes_from(value));
}

/* RFC 9110, 7.6.2. The last hop answers for itself. */
static void count_hop(struct passage *passage, const struct line *line, struct lines *out)
{
    long long hops = strtoll(line->value, NULL, 10);
    auto_free char *fewer = memory_format("%lld", hops - 1);
    add(out, line->name, fewer);
    if (!hops && *passage->verb == 'T')
        passage_refuse(passage, &problem_not_implemented, "This proxy echoes no TRACE.");
    passage->is_own_answer = !hops;
    passage->transfer.answer.status = hops ? 0 : MHD_HTTP_NO_CONTENT;
}

static void add_caller(const struct passage *passage, struct buffer *callers)
{
    const struct sockaddr *address =
        MHD_get_connection_info(passage->mhd, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    char text[NI_MAXHOST] = "unknown";
    socklen_t size =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    getnameinfo(address, size, text, sizeof text, NULL, 0, NI_NUMERICHOST);
    buffer_text(callers, text);
}

/* A gateway in front knows the first host and scheme, so what it says of them stands. */
static void rewrite_lines(struct passage *passage, const char *authority)
{
    struct lines *given = &passage->message.lines;
    struct lines lines = {0};
    auto_buffer callers = {0};
    bool counts_hops = !strcmp(passage->verb, "OPTIONS") || !strcmp(passage->verb, "TRACE");
    const char *key = passage->proxy->plan.settings->proxy_key_header;
    size_t keys = lines_count(given, key);
    if (!lines_keep_end_to_end(given) || lines_count(given, key) != keys)
        passage_refuse(passage, &problem_bad_request,
                       "Connection is longer than 1 kB, or names the key's header.");
    if (authority)
        add(&lines, "Host", authority);
    for (struct line line = {0}; lines_next(given, &line);) {
        if (line_is(&line, "X-Forwarded-For"))
            buffer_format(&callers, "%s%s", line.value, *line.value ? ", " : "");
        else if (counts_hops && line_is(&line, "Max-Forwards") && *line.value &&
                 !line.value[strspn(line.value, "0123456789")])
            count_hop(passage, &line, &lines);
        else if (!line_is(&line, "Expect") && !(authority && line_is(&line, "Host")))
            add(&lines, line.name, line.value);
    }
    add(&lines, "Via", passage->knows_no_chunks ? "1.0 semel" : "1.1 semel");
    add_caller(passage, &callers);
    add(&lines, "X-Forwarded-For", callers.data);
    const char *host = authority ? authority : lines_get(given, "Host");
    if (host && !lines_get(given, "X-Forwarded-Host"))
        add(&lines, "X-Forwarded-Host", host);
    if (!lines_get(given, "X-Forwarded-Proto"))
        add(&lines, "X-Forwarded-Proto", "http");
    lines_free(given);
    *given = lines;
}

static bool is_one_line(const struct lines *lines, const char *name, const char *value,
                        int64_t limit)
{
    auto_issues issues = {0};
    return lines_count(lines, name) == 1 &&
           field_accepts(&(struct field){name, &field_key, .max = limit}, bytes_from(value),
                         &issues);
}

/* From the lines that the upstream will see, so that Connection cannot hide a credential from it.
 */
static void read_key(struct passage *passage)
{
    const struct plan *plan = &passage->proxy->plan;
    const struct settings *settings = plan->settings;
    const struct message *message = &passage->message;
    const char *header = lines_get(&message->lines, settings->proxy_key_header);
    const char *actor = settings->proxy_actor_header;
    if (!header) {
        if (settings->proxy_require_key &&
            (!strcmp(message->verb, "POST") || !strcmp(message->verb, "PATCH")))
            passage_refuse(passage, &problem_idempotency_key_required, NULL);
        return;
    }
    passage->key = rest_replay_key(header);
    if (!is_one_line(&message->lines, settings->proxy_key_header, passage->key, IDENTIFIER_LIMIT))
        passage_refuse(passage, &problem_invalid_idempotency_key, NULL);
    else if (guard_classify(bytes_from(passage->key)) != SHAPE_STABLE)
        passage_refuse(passage, &problem_unstable_external_id, NULL);
    else if (actor &&
             !is_one_line(&message->lines, actor, lines_get(&message->lines, actor), ACTOR_LIMIT))
        passage_refuse(passage, &problem_actor_required, NULL);
    else if (!actor && !settings->proxy_allow_anonymous &&
             !comparison_has_credential(plan, message))
        passage_refuse(passage, &problem_credential_required, NULL);
}

void arrival_read(struct passage *passage, const char *verb, const char *version)
{
    struct message *message = &passage->message;
    message->verb = passage->verb = memory_text(verb, strlen(verb));
    MHD_get_connection_values_n(passage->mhd, MHD_HEADER_KIND, take_header, passage);
    if (!lines_are_within_limits(&message->lines)) {
        refuse_early(passage, &problem_headers_too_large, NULL);
        return;
    }
    read_framing(passage, version);
    if (!strcmp(verb, "CONNECT") ||
        list_has_item(lines_get(&message->lines, "Upgrade"), "websocket"))
        refuse_early(passage, &problem_upgrade_not_supported, NULL);
    if (!is_token(bytes_from(verb)) || lines_count(&message->lines, "Host") > 1)
        refuse_early(passage, &problem_bad_request, "The method or the Host is malformed.");
    if (!connection_take_seat(passage->connection))
        refuse_early(passage, &problem_unavailable,
                     "This replica has too many connections. Send it again.");
    auto_free char *authority = read_target(passage);
    rewrite_lines(passage, authority);
    if (!message_is_safe(message))
        read_key(passage);
    if (passage->key && message->length > KEYED_BODY_LIMIT)
        refuse_early(passage, &problem_too_large, "A request with a key may have 32 MiB.");
}
