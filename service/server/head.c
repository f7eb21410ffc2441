#include "server/head.h"

#include "server/fields.h"
#include "server/state.h"

#include <microhttpd.h>
#include <strings.h>

struct head {
    struct http_request *request;
    size_t framings;
    size_t hosts;
};

static void refuse_malformed(struct http_request *request, const char *message)
{
    http_refuse_early(request, &problem_bad_request, message);
}

/* `value` is as libmicrohttpd sees it, which takes no white space after "chunked". */
static void note_header(struct head *head, struct bytes name, struct bytes value)
{
    struct http_request *request = head->request;
    if (header_is(name, "Content-Length")) {
        head->framings++;
        request->length = strtoll(value.data, NULL, 10);
    } else if (header_is(name, "Transfer-Encoding")) {
        head->framings++;
        request->length = UNKNOWN_LENGTH;
        /* RFC 9112, 6.1: a proxy on the way may not have known chunks. */
        request->is_last |= request->is_http_1_0;
        if (!header_is(value, "chunked"))
            refuse_malformed(request, "The only Transfer-Encoding taken is chunked.");
    } else if (header_is(name, "Host")) {
        head->hosts++;
        request->host = header_trim(value);
    } else if (header_is(name, "Expect")) {
        request->expects_continue = header_is(header_trim(value), "100-continue");
    }
}

/* The joined name is a copy, which lies behind the value. */
static bool is_folded(const char *name, const char *value)
{
    return value && (uintptr_t)name > (uintptr_t)value && *MHD_get_version() == '0';
}

static void take_folded(struct http_request *request, const char *joined, struct bytes value)
{
    static const char *const own[] = {"Content-Length", "Transfer-Encoding", "Host"};
    const struct handler *handler = handler_of(request);
    bool is_own = false;
    for (size_t i = 0; i < COUNT(own); i++)
        is_own |= !strncasecmp(joined, own[i], strlen(own[i]));
    if (is_own || !handler->on_folded || !handler->on_folded(request, joined, value))
        refuse_malformed(request, "A header is folded over two lines.");
}

static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *name_text,
                                   size_t name_size, const char *value_text, size_t size)
{
    (void)kind;
    struct head *head = context;
    const struct bytes name = {name_text, name_size};
    const struct bytes value = {value_text ? value_text : "", size};
    if (is_folded(name_text, value_text)) {
        take_folded(head->request, name_text, value);
    } else if (!header_is_token(name) || strcspn(value.data, "\r\n") != size) {
        refuse_malformed(head->request, "A header has a character that it may not.");
    } else {
        note_header(head, name, value);
        handler_of(head->request)->on_header(head->request, name, header_trim(value));
    }
    return MHD_YES;
}

/* RFC 9112, 3.2.2: the authority of an absolute target takes the place of Host. */
static void strip_origin(struct http_request *request)
{
    char *target = request->target;
    if (strncasecmp(target, "http://", 7) != 0 && strncasecmp(target, "https://", 8) != 0)
        return;
    const char *authority = strchr(target, '/') + 2;
    const char *path = authority + strcspn(authority, "/?#");
    request->authority = memory_text(authority, (size_t)(path - authority));
    request->host = bytes_from(request->authority);
    request->target = memory_format("%s%s", *path == '/' ? "" : "/", path);
    free(target);
    if (!header_is_host(request->host))
        http_refuse(request, &problem_bad_request,
                    "An absolute target needs a host, and may not name a user.");
}

static void read_target(struct http_request *request)
{
    if (*request->target != '/')
        strip_origin(request);
    const char *target = request->target;
    bool valid = *target == '/' || (!strcmp(target, "*") && !strcmp(request->verb, "OPTIONS"));
    for (const char *at = target; *at; at++)
        valid &= (unsigned char)*at > ' ' && *at != 0x7f;
    if (!valid)
        http_refuse(request, &problem_bad_request, "The request's target is not a path.");
}

static void check_head(const struct head *head)
{
    struct http_request *request = head->request;
    if (head->framings > 1)
        refuse_malformed(request, "Send one Content-Length or one Transfer-Encoding.");
    if (!header_is_token(bytes_from(request->verb)))
        refuse_malformed(request, "The method is malformed.");
    /* RFC 9112, 3.2. */
    if (head->hosts ? head->hosts > 1 || !header_is_host(request->host) : !request->is_http_1_0)
        http_refuse(request, &problem_bad_request,
                    "Send one Host, with a name or an address and perhaps a port.");
}

/* A small body is read first, because only a few early refusals can linger at a time. */
static void refuse_beyond_cap(struct http_request *request)
{
    static const char full[] = "This replica has too many connections. Send it again.";
    if (request->length == UNKNOWN_LENGTH || request->length > SMALL_BYTES)
        http_refuse_early(request, &problem_unavailable, full);
    else
        http_refuse(request, &problem_unavailable, full);
}

void head_read(struct http_request *request, const char *verb, const char *version)
{
    struct head head = {request};
    request->verb = memory_text(verb, strlen(verb));
    request->is_http_1_0 = !strcmp(version, MHD_HTTP_VERSION_1_0);
    MHD_get_connection_values_n(request->connection->mhd, MHD_HEADER_KIND, take_header, &head);
    check_head(&head);
    read_target(request);
    request->is_beyond_cap = !connection_admit(request->connection);
    request->is_last |= request->is_beyond_cap;
    handler_of(request)->on_head(request);
    if (request->is_beyond_cap)
        refuse_beyond_cap(request);
    /* RFC 9110, 10.1.1: a client that asks first is not told to send what is refused already. */
    if (request->refusal && request->expects_continue)
        http_refuse_early(request, request->refusal, request->refusal_message);
}
