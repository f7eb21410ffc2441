/* One HTTP request as a door sees it, with nothing of the HTTP library in it.
 *
 * One thread works on an exchange at a time, though not always the same one. */
#pragma once

#include "base/trace.h"
#include "call/allowance.h"
#include "call/guard.h"
#include "call/outcome.h"
#include "call/principal.h"
#include "call/service.h"

/* Some of the request's headers, trimmed. NULL when absent. The lines of a list are joined. */
enum header {
    HEADER_AUTHORIZATION,
    HEADER_ACTOR,
    HEADER_CONTENT_ENCODING,
    HEADER_CONTENT_TYPE,
    HEADER_HOST,
    HEADER_IDEMPOTENCY_KEY,
    HEADER_IF_MATCH,
    HEADER_IF_NONE_MATCH,
    HEADER_LAST_EVENT_ID,
    HEADER_MCP_METHOD,
    HEADER_MCP_NAME,
    HEADER_MCP_VERSION,
    HEADER_ORIGIN,
    HEADER_TRACEPARENT,
    HEADER_COUNT,
};

/* What the request's log line says beyond its route and status. */
struct audit {
    const char *events[4]; /* Static strings, each once. */
    bool has_account;
    struct digest account;
    bool has_entry;
    char entry_id[17];
    struct trace_id entry_trace; /* Of the call on that entry. It may be empty. */
    int64_t refused_ids;
    unsigned refused_shapes;
};

struct reply {
    int status; /* A 304 keeps the body of its 200, of which only the length is sent. */
    const char *content_type; /* NULL for JSON. */
    struct buffer body;
    struct spool *stream; /* Instead of the body. */
    const char *file_name;
    const char *error_code;
    const char *allow;
    int64_t version;
    bool replayed;
    bool retry_later;
};

struct exchange {
    struct service *service;
    const char *surface; /* The route, as a static string. */
    char request_id[17];
    const char *headers[HEADER_COUNT];
    const char *path_id;
    const char *query; /* Still percent-encoded. NULL when absent. */
    struct buffer body;
    struct spool *upload; /* Instead of the body, on a route that takes any size. */
    struct principal principal;
    struct rate_use rate_use;

    struct audit audit;
    struct reply reply;

    /* Sends the reply. Call it once, and do not touch the exchange afterwards. */
    void (*finish)(struct exchange *exchange);
    bool (*client_left)(struct exchange *exchange);
    bool (*reserve)(struct exchange *exchange, size_t bytes); /* NULL where nothing is counted. */
};

void audit_event(struct audit *audit, const char *event);

/* Counts `bytes` more of memory that a door builds up, such as its answer so far, against the
 * buffer budget and the token's share of it. False, with nothing counted, if there is no room:
 * answer "unavailable". The first 16 kB are never refused, and a request that is alone always has
 * room. When the reply is sent, its size takes the place of what was reserved. */
bool exchange_reserve(struct exchange *exchange, size_t bytes);

/* Finishes with the outcome in Semel's envelope, and frees the outcome. */
void exchange_answer(struct exchange *exchange, struct outcome *outcome);

/* Finishes with the problem's own sentence, or with `message` if it is not NULL. */
void exchange_refuse(struct exchange *exchange, const struct problem *problem, const char *message);

/* Finishes with this document as it is, and takes the reference. */
void exchange_send_json(struct exchange *exchange, int status, json_t *document);

/* Parses the body and then frees it. On NULL, `error` has a sentence that the caller frees. */
json_t *exchange_read_json(struct exchange *exchange, const struct json_slices *slices,
                           char **error);

/* The most bytes that a JSON body may have. */
size_t exchange_json_limit(const struct settings *settings);

/* Whether the request's Origin is one of those listed in the settings. */
bool exchange_origin_is_listed(const struct exchange *exchange);

/* By which the caller reaches this service, without a final slash. The caller frees it. */
char *exchange_base_url(const struct exchange *exchange);
