#include "api/rest/rest.h"

#include "api/methods/start.h"
#include "api/methods/table.h"
#include "api/rest/request.h"
#include "base/text.h"
#include "base/url.h"
#include "call/dry_run.h"
#include "records/read/reads.h"
#include "server/fields.h"

/* A query has only text, so the field says what the text stands for. */
static json_t *typed(const struct field *field, char *text)
{
    size_t size = strlen(text);
    if (field && field->type == &field_instant && size > 6 && text[size - 6] == ' ')
        text[size - 6] = '+'; /* The offset's plus sign, sent without its escape. */
    bool is_literal = field && (field->type == &field_integer || field->type == &field_boolean);
    json_t *value = is_literal ? json_read(bytes_from(text), NULL, NULL) : NULL;
    if (json_is_number(value) || json_is_boolean(value))
        return value;
    json_decref(value);
    return json_string(text);
}

static json_t *read_query(const char *query, const struct form *form, struct issues *issues)
{
    json_t *args = json_object();
    for (struct url_parameter parameter = {0}; url_next_parameter(&query, &parameter);) {
        const char *name = parameter.name;
        char *value = parameter.value;
        if (!name || !value)
            issues_add(issues, name ? name : "", "invalid_text", "A parameter must be UTF-8 text.");
        else if (json_object_get(args, name))
            issues_add(issues, name, "repeated", "This parameter is given twice.");
        else
            json_object_set_new(args, name, typed(form_find(form, name), value));
    }
    return args;
}

/* Each returns NULL after answering. */
json_t *rest_read_body(struct exchange *exchange, const struct json_slices *slices)
{
    auto_free char *error = NULL;
    json_t *args = exchange_read_json(exchange, slices, &error);
    if (!args)
        exchange_refuse(exchange, &problem_malformed_json, error);
    return args;
}

json_t *rest_read_arguments(struct exchange *exchange, enum body body, const struct method *method)
{
    if (body == BODY_JSON ||
        (body == BODY_OPTIONAL_JSON && text_trim(buffer_bytes(&exchange->body)).size))
        return rest_read_body(exchange, NULL);
    auto_issues issues = {0};
    json_t *args = read_query(exchange->query, method->form, &issues);
    /* Every write takes it, and call_start reads it from the query. */
    if (method->write && !form_find(method->form, DRY_RUN))
        json_object_del(args, DRY_RUN);
    if (!issues_count(&issues))
        return args;
    json_decref(args);
    struct outcome outcome = {0};
    outcome_invalid(&outcome, &issues);
    exchange_answer(exchange, &outcome);
    return NULL;
}

static void announce_revocations(struct api *api, struct bytes hashes)
{
    for (size_t at = 0; at < hashes.size; at += sizeof(struct digest)) {
        const struct digest *hash = (const struct digest *)(hashes.data + at);
        token_cache_revoke(&api->tokens, hash);
        waiting_revoke(&api->waiting, hash);
    }
}

static void on_done(struct call *call)
{
    struct exchange *exchange = call->exchange;
    struct wait_plan *wait = &REQUEST_OF(exchange, exchange)->waiter.wait;
    wait->period_ms = reads_feed_patience(call, &wait->counter);
    wait->is_wanted = wait->period_ms > 0;
    struct outcome outcome = call->outcome;
    call->outcome = (struct outcome){0};
    announce_revocations(request_api(REQUEST_OF(exchange, exchange)),
                         buffer_bytes(&call->revoked_hashes));
    free(call->context);
    call_free(call);
    exchange_answer(exchange, &outcome);
}

void rest_call(struct exchange *exchange, const struct method *method, enum body body)
{
    json_t *args = rest_read_arguments(exchange, body, method);
    if (!args)
        return;
    struct call *call = call_new(exchange, method, args, on_done);
    call->id = exchange->path_id;
    call->offers_dry_run = true;
    call->precondition = (struct precondition){exchange->headers[HEADER_IF_MATCH],
                                               exchange->headers[HEADER_IF_NONE_MATCH]};
    if (method_takes_replay_key(method) && exchange->headers[HEADER_IDEMPOTENCY_KEY]) {
        call->context = header_read_key(exchange->headers[HEADER_IDEMPOTENCY_KEY]);
        call->replay_key = bytes_from(call->context);
        call->replay_space = "header";
    }
    call_start(call);
}

struct call *rest_claim_call(struct exchange *exchange, json_t *body,
                             void (*done)(struct call *call))
{
    const struct method *method = method_for_op(json_object_get(body, "op"));
    if (!form_find(method->form, "op"))
        json_object_del(body, "op");
    struct call *call = call_new(exchange, method, body, done);
    if (json_get_text(body, "actorId"))
        call->actor = NULL;
    return call;
}

void rest_idempotency(struct exchange *exchange)
{
    static const struct json_slices payloads = {1, {"result", "checkpoint"}};
    json_t *body = rest_read_body(exchange, &payloads);
    if (body)
        call_start(rest_claim_call(exchange, body, on_done));
}

static void on_metrics(struct call *call)
{
    struct exchange *exchange = call->exchange;
    if (call->outcome.problem) {
        on_done(call);
        return;
    }
    exchange->reply.status = 200;
    exchange->reply.content_type = "text/plain; version=0.0.4; charset=utf-8";
    buffer_add(&exchange->reply.body, json_text(call->outcome.data));
    call_free(call);
    exchange->finish(exchange);
}

void rest_metrics(struct exchange *exchange)
{
    call_start(call_new(exchange, method_find("service.metrics"), json_object(), on_metrics));
}
