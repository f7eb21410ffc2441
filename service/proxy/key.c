#include "proxy/key.h"

#include "call/guard.h"
#include "proxy/comparison.h"

#include <strings.h>

const char *key_header(const struct plan *plan, const struct lines *lines)
{
    const char *own = plan->sender ? webhook_id_header(plan->sender, lines) : NULL;
    return own ? own : plan->settings->proxy_key_header;
}

const char *key_actor(const struct proxy_request *request)
{
    const char *header = request->plan->settings->proxy_actor_header;
    return header ? lines_get(&request->message.lines, header) : "proxy";
}

static bool is_one_line(struct bytes text, int64_t limit)
{
    auto_issues issues = {0};
    return field_accepts(&(struct field){"key", &field_key, .max = limit}, text, &issues);
}

void key_check_actor(struct proxy_request *request)
{
    const char *actor = request->plan->settings->proxy_actor_header;
    if (actor && (lines_count(&request->message.lines, actor) != 1 ||
                  !is_one_line(bytes_from(key_actor(request)), ACTOR_LIMIT)))
        http_refuse(&request->http, &problem_actor_required, NULL);
}

/* From the lines that the upstream will see, so that Connection cannot hide a credential from it.
 * A webhook needs none, since its replay is only a status. */
static void check_caller(struct proxy_request *request)
{
    const struct plan *plan = request->plan;
    const char *actor = plan->settings->proxy_actor_header;
    key_check_actor(request);
    if (!actor && !plan->sender && !plan->issuer && !plan->settings->proxy_allow_anonymous &&
        !comparison_has_credential(plan, &request->message))
        http_refuse(&request->http, &problem_credential_required, NULL);
}

static void take_key(struct proxy_request *request, struct bytes key, const char *if_invalid)
{
    if (!key.data || !is_one_line(key, IDENTIFIER_LIMIT)) {
        http_refuse(&request->http, &problem_invalid_idempotency_key, if_invalid);
    } else if (guard_classify_key(key) != SHAPE_STABLE) {
        http_refuse(&request->http, &problem_unstable_external_id, NULL);
    } else {
        request->key = memory_text(key.data, key.size);
        check_caller(request);
    }
}

static void read_header(struct proxy_request *request)
{
    const struct message *message = &request->message;
    const char *name = key_header(request->plan, &message->lines);
    const char *header = lines_get(&message->lines, name);
    if (header) {
        auto_free char *key = header_read_key(header);
        take_key(request, lines_count(&message->lines, name) == 1 ? bytes_from(key) : NO_BYTES,
                 NULL);
    } else if (request->plan->requires_key &&
               (!strcmp(message->verb, "POST") || !strcmp(message->verb, "PATCH"))) {
        http_refuse(&request->http, &problem_idempotency_key_required, NULL);
    }
}

/* Senders also label JSON as text, or not at all, and curl labels it as a form. Files keep
 * streaming through. */
static bool may_be_json(const struct message *message)
{
    struct bytes type = lines_media_type(&message->lines);
    return message_has_body(message) &&
           (!type.size || lines_have_json_type(&message->lines) || header_is(type, "text/plain") ||
            header_is(type, "application/x-www-form-urlencoded"));
}

void key_read_head(struct proxy_request *request)
{
    request->may_have_key = request->plan->key_pointer && may_be_json(&request->message);
    if (request->may_have_key)
        return;
    read_header(request);
    request->may_have_key = request->key != NULL;
}

void key_read_body(struct proxy_request *request)
{
    struct scanner scanner = {buffer_bytes(&request->message.body)};
    struct bytes found =
        scanner.text.size ? scan_pointer(&scanner, request->plan->key_pointer) : NO_BYTES;
    /* It may have a key that cannot be seen, and would then run on every try. */
    if (scanner.fault && lines_have_json_type(&request->message.lines)) {
        http_refuse(&request->http, &problem_invalid_idempotency_key,
                    "The key is taken from the body, which is not plain, valid JSON.");
    } else if (!found.data) {
        read_header(request);
    } else {
        json_auto_t *value = scan_parse(&scanner, found);
        bool is_integer = value && strspn(found.data, "-0123456789") >= found.size;
        take_key(request, is_integer ? found : json_text(value),
                 "The key in the body must be an integer, or a string of 1 to 255 bytes without "
                 "control characters.");
    }
}
