#include "proxy/comparison.h"

#include "base/encoding.h"
#include "base/json_walk.h"
#include "base/text.h"
#include "proxy/query.h"
#include "workers/cost.h"

#include <ctype.h>
#include <strings.h>

enum {
    /* A tree of more values would take too much memory, so such a body is compared as bytes. */
    VALUES_LIMIT = 500000,
    BOUNDARY_LIMIT = 200,
    EXACT_DIGITS = 15,
    MARK_BYTES = 8,
    ID_SHOWN = 200,
    /* A fingerprint is these two parts and then the tag. */
    REQUEST_PART = 16,
    CREDENTIALS_PART = 12,
};

static const char format_tag[4] = {'\xf3', 'p', 'x', '3'};

static const char *type_of(const struct message *message)
{
    const char *type = lines_get(&message->lines, "Content-Type");
    return type ? type : "";
}

/* 0 for a body that is not compared as JSON. */
static size_t count_values(const struct message *message)
{
    if (!lines_have_json_type(&message->lines))
        return 0;
    size_t values = json_count_values(buffer_bytes(&message->body));
    return values <= VALUES_LIMIT ? values : 0;
}

size_t comparison_cost(const struct message *message)
{
    return cost_of_bytes(message->body.size) + cost_of_values(count_values(message));
}

/* A double would make 1.000000000000000001 and 1.000000000000000002 the same amount. So a long
 * number becomes a string, under a mark that differs for every key and that no caller knows. */
static void quote_long_numbers(struct buffer *out, struct bytes text, const struct digest *key)
{
    const char *copied = text.data;
    const char *end = text.data + text.size;
    for (struct bytes token; (token = json_next_token(&text)).data;) {
        if (token.size <= EXACT_DIGITS || strspn(token.data, "0123456789+-.eE") < token.size)
            continue;
        buffer_add(out, (struct bytes){copied, (size_t)(token.data - copied)});
        buffer_char(out, '"');
        hex_encode(out, (struct bytes){(const char *)key + sizeof *key / 2, MARK_BYTES});
        buffer_add(out, token);
        buffer_char(out, '"');
        copied = token.data + token.size;
    }
    buffer_add(out, (struct bytes){copied, (size_t)(end - copied)});
}

/* An element becomes null, so that those after it keep their places. */
static void leave_out(json_t *value, struct bytes pointer)
{
    auto_buffer token = {0};
    buffer_text(&token, "");
    while (value && json_pointer_next(&pointer, &token) && pointer.size)
        value = json_pointer_child(value, buffer_bytes(&token));
    if (json_is_object(value))
        json_object_deln(value, token.data, token.size);
    else if (json_is_array(value))
        json_array_set_new(value, json_pointer_index(buffer_bytes(&token)), json_null());
}

static bool write_json(struct buffer *out, const struct message *message, const struct digest *key,
                       const char *ignored)
{
    if (!count_values(message))
        return false;
    auto_buffer text = {0};
    quote_long_numbers(&text, buffer_bytes(&message->body), key);
    json_auto_t *value = json_read(buffer_bytes(&text), NULL, NULL);
    for (struct bytes pointer; header_next_item(&ignored, &pointer);)
        leave_out(value, pointer);
    if (value)
        json_write_canonical(out, value);
    return value != NULL;
}

static bool write_parts(struct buffer *out, const struct message *message)
{
    const char *type = type_of(message);
    const char *boundary = strcasestr(type, "boundary=");
    if (strncasecmp(type, "multipart/", strlen("multipart/")) != 0 || !boundary ||
        !message->body.size)
        return false;
    boundary += strlen("boundary=");
    bool is_quoted = *boundary == '"';
    boundary += is_quoted;
    size_t size = strcspn(boundary, is_quoted ? "\"" : "; \t");
    if (!size || size > BOUNDARY_LIMIT)
        return false;
    /* RFC 2046, 5.1.1: a delimiter starts a line, and the first may start the body. */
    auto_free char *delimiter = memory_format("\r\n--%.*s", (int)size, boundary);
    struct bytes rest = buffer_bytes(&message->body);
    size = strlen(delimiter);
    if (bytes_starts_with(rest, delimiter + 2))
        rest = (struct bytes){rest.data + size - 2, rest.size - size + 2};
    for (const char *at; (at = memmem(rest.data, rest.size, delimiter, size));) {
        buffer_framed(out, (struct bytes){rest.data, (size_t)(at - rest.data)});
        rest = (struct bytes){at + size, rest.size - (size_t)(at - rest.data) - size};
    }
    buffer_framed(out, rest);
    return true;
}

struct body_form {
    const char *kind;
    struct bytes text;
    struct buffer rewritten;
};

static void body_form_free(struct body_form *form)
{
    buffer_free(&form->rewritten);
}

static struct body_form form_of(const struct message *message, const struct digest *key,
                                const char *ignored)
{
    struct body_form form = {"bytes"};
    if (write_json(&form.rewritten, message, key, ignored))
        form.kind = "json";
    else if (write_parts(&form.rewritten, message))
        form.kind = "parts";
    form.text = buffer_bytes(form.rewritten.data ? &form.rewritten : &message->body);
    return form;
}

static void write_lower(struct buffer *out, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        buffer_char(out, (char)tolower((unsigned char)text.data[i]));
}

static void write_hosts(struct buffer *out, const struct message *message, const char *forwarded)
{
    write_lower(out, bytes_from(lines_get(&message->lines, "Host")));
    buffer_char(out, '\n');
    write_lower(out,
                bytes_from(forwarded ? forwarded : lines_get(&message->lines, "X-Forwarded-Host")));
}

/* In the order of the list, so that the order of the request's lines does not count. */
static void write_headers(struct buffer *out, const char *list, const struct message *message,
                          bool with_cookies)
{
    for (struct bytes name; header_next_item(&list, &name);) {
        for (struct line line = {0}; lines_next(&message->lines, &line);) {
            if (*line.value && header_is(name, line.name) &&
                (with_cookies || !line_is(&line, "Cookie"))) {
                write_lower(out, name);
                buffer_char(out, ':');
                buffer_framed(out, bytes_from(line.value));
            }
        }
    }
}

static void write_cookie(struct buffer *out, struct bytes name, const char *cookies)
{
    for (size_t size; *(cookies += strspn(cookies, "; \t")); cookies += size) {
        size = strcspn(cookies, ";");
        const char *equals = memchr(cookies, '=', size);
        size_t name_size = equals ? (size_t)(equals - cookies) : size;
        if (name_size + 1 < size &&
            bytes_equal(header_trim((struct bytes){cookies, name_size}), name)) {
            buffer_char(out, ';');
            buffer_framed(out, header_trim((struct bytes){cookies, size}));
        }
    }
}

static void write_credentials(struct buffer *out, const struct plan *plan,
                              const struct message *message)
{
    const char *cookies = plan->settings->proxy_credential_cookies;
    write_headers(out, plan->settings->proxy_credential_headers, message, !cookies);
    for (struct bytes name; header_next_item(&cookies, &name);)
        for (struct line line = {0}; lines_next(&message->lines, &line);)
            if (line_is(&line, "Cookie"))
                write_cookie(out, name, line.value);
}

struct digest comparison_caller(const struct vault *vault, const struct plan *plan,
                                const struct message *message)
{
    auto_buffer credentials = {0};
    if (!plan->settings->proxy_actor_header)
        write_credentials(&credentials, plan, message);
    return VAULT_HASH(vault, "proxy-caller", buffer_bytes(&credentials));
}

bool comparison_has_credential(const struct plan *plan, const struct message *message)
{
    auto_buffer credentials = {0};
    write_credentials(&credentials, plan, message);
    return credentials.size > 0;
}

struct digest comparison_fingerprint(const struct vault *vault, const struct plan *plan,
                                     const struct digest *key, const struct message *message)
{
    auto_buffer hosts = {0};
    auto_buffer target = {0};
    auto_buffer type = {0};
    auto_buffer credentials = {0};
    write_hosts(&hosts, message, NULL);
    query_write_sorted(&target, message->target);
    if (message->body.size)
        write_lower(&type, lines_media_type(&message->lines));
    if (!plan->settings->proxy_actor_header && !plan->issuer)
        write_credentials(&credentials, plan, message);
    CLEANUP(body_form_free)
    struct body_form body = form_of(message, key, plan->settings->proxy_ignore);
    struct digest fingerprint = VAULT_HASH(
        vault, "proxy-request", BYTES_OF(*key), bytes_from(message->verb), buffer_bytes(&hosts),
        buffer_bytes(&target), buffer_bytes(&type), bytes_from(body.kind), body.text);
    const struct digest caller =
        VAULT_HASH(vault, "proxy-credentials", BYTES_OF(*key), buffer_bytes(&credentials));
    memcpy(fingerprint.bytes + REQUEST_PART, caller.bytes, CREDENTIALS_PART);
    memcpy(fingerprint.bytes + REQUEST_PART + CREDENTIALS_PART, format_tag, sizeof format_tag);
    return fingerprint;
}

struct bytes comparison_request_part(const struct digest *fingerprint)
{
    return (struct bytes){(const char *)fingerprint->bytes, REQUEST_PART};
}

enum difference comparison_difference(const struct digest *stored, const struct digest *own)
{
    if (memcmp(stored->bytes + REQUEST_PART + CREDENTIALS_PART, format_tag, sizeof format_tag) != 0)
        return DIFFERENT_FORMAT;
    return memcmp(stored->bytes, own->bytes, REQUEST_PART) != 0 ? DIFFERENT_REQUEST
                                                                : DIFFERENT_CREDENTIALS;
}

struct digest comparison_format_2(const struct vault *vault, const char *credentials,
                                  const struct digest *key, const struct message *message)
{
    auto_buffer hosts = {0};
    auto_buffer caller = {0};
    write_hosts(&hosts, message, message->untrusted_host);
    write_headers(&caller, credentials, message, true);
    CLEANUP(body_form_free) struct body_form body = form_of(message, key, NULL);
    return VAULT_HASH(vault, "proxy", BYTES_OF(*key), bytes_from(message->verb),
                      buffer_bytes(&hosts), bytes_from(message->target), buffer_bytes(&caller),
                      bytes_from(body.kind), body.text);
}

/* Without its port, which may be one replica's. */
static struct bytes host_name(const struct message *message)
{
    struct bytes host = bytes_from(lines_get(&message->lines, "X-Forwarded-Host"));
    const char *colon = host.data ? strrchr(host.data, ':') : NULL;
    if (colon && !strchr(colon, ']'))
        host.size = (size_t)(colon - host.data);
    return host;
}

void comparison_write_delivery(struct buffer *out, const struct vault *vault,
                               const struct plan *plan, const char *id,
                               const struct message *message)
{
    const struct digest key = VAULT_HASH(vault, "proxy-delivery-id", bytes_from(id));
    auto_buffer host = {0};
    auto_buffer target = {0};
    auto_buffer marks = {0};
    CLEANUP(body_form_free) struct body_form body = {"none"};
    write_lower(&host, host_name(message));
    query_write_sorted(&target, message->target);
    webhook_write_marks(&marks, plan->sender, &message->lines, buffer_bytes(&message->body));
    if (plan->sender->body_counts)
        body = form_of(message, &key, plan->settings->proxy_ignore);
    const struct digest delivery = VAULT_HASH(
        vault, "proxy-delivery", BYTES_OF(key), bytes_from(message->verb), buffer_bytes(&host),
        buffer_bytes(&target), buffer_bytes(&marks), bytes_from(body.kind), body.text);
    text_add_line(out, bytes_from(id), ID_SHOWN);
    buffer_char(out, '~');
    hex_encode(out, comparison_request_part(&delivery));
}
