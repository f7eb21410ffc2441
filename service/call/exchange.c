#include "call/exchange.h"

#include "store/rollback.h"
#include <strings.h>
#include <sys/param.h>

enum {
    JSON_LIMIT = 4 << 20,
    ROOM_BESIDE_RESULT = 3 << 20,
};

void audit_event(struct audit *audit, const char *event)
{
    for (size_t i = 0; event && i < COUNT(audit->events); i++) {
        if (!audit->events[i])
            audit->events[i] = event;
        if (!strcmp(audit->events[i], event))
            return;
    }
}

bool exchange_reserve(struct exchange *exchange, size_t bytes)
{
    return !exchange->reserve || exchange->reserve(exchange, bytes);
}

void exchange_answer(struct exchange *exchange, struct outcome *outcome)
{
    struct reply *reply = &exchange->reply;
    if (outcome->problem == &problem_unavailable && rollback_is_found(exchange->service->pool))
        outcome_fail(outcome, &problem_database_rolled_back);
    reply->status = outcome->status;
    reply->version = outcome->version;
    reply->replayed = outcome->replayed;
    if (outcome->problem) {
        reply->error_code = outcome->problem->code;
        reply->retry_later = outcome->problem->retryable;
    }
    if (outcome->stream && !outcome->problem) {
        reply->content_type = outcome->stream_media;
        reply->file_name = outcome->stream_name;
        reply->stream = outcome->stream;
        outcome->stream = NULL;
    } else {
        buffer_char(&reply->body, '{');
        outcome_write_members(outcome, exchange->request_id, &reply->body);
        buffer_char(&reply->body, '}');
    }
    outcome_free(outcome);
    exchange->finish(exchange);
}

void exchange_refuse(struct exchange *exchange, const struct problem *problem, const char *message)
{
    struct outcome outcome = {0};
    outcome_explain(&outcome, problem, "%s", message ? message : problem->message);
    exchange_answer(exchange, &outcome);
}

void exchange_send_json(struct exchange *exchange, int status, json_t *document)
{
    exchange->reply.status = status;
    json_write(&exchange->reply.body, document);
    json_decref(document);
    exchange->finish(exchange);
}

json_t *exchange_read_json(struct exchange *exchange, const struct json_slices *slices,
                           char **error)
{
    struct json_fault fault;
    json_t *document =
        json_read(buffer_bytes(&exchange->body), slices ? slices : &json_record_slices, &fault);
    buffer_free(&exchange->body);
    if (!document)
        *error = memory_format("The body is not valid JSON at line %d, column %d: %s.", fault.line,
                               fault.column, fault.reason);
    return document;
}

size_t exchange_json_limit(const struct settings *settings)
{
    return (size_t)MAX(JSON_LIMIT, settings->max_result_bytes + ROOM_BESIDE_RESULT);
}

bool exchange_origin_is_listed(const struct exchange *exchange)
{
    const char *origin = exchange->headers[HEADER_ORIGIN];
    const char *list = exchange->service->settings->allowed_origins;
    while (origin && list && *(list += strspn(list, ", "))) {
        size_t size = strcspn(list, ", ");
        size_t bare = size - (list[size - 1] == '/');
        if (strlen(origin) == bare && !strncasecmp(origin, list, bare))
            return true;
        list += size;
    }
    return false;
}

char *exchange_base_url(const struct exchange *exchange)
{
    const struct settings *settings = exchange->service->settings;
    const char *host = exchange->headers[HEADER_HOST];
    if (settings->public_url) {
        size_t size = strlen(settings->public_url);
        return memory_text(settings->public_url, size - (settings->public_url[size - 1] == '/'));
    }
    return memory_format("%s://%s", settings->tls_cert ? "https" : "http",
                         host && *host ? host : settings->listen);
}
