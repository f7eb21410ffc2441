#include "api/rest/routes.h"

#include "api/console/door.h"
#include "api/jmap/jmap.h"
#include "api/mcp/mcp.h"
#include "api/methods/table.h"
#include "api/openapi/document.h"
#include "api/operations/methods.h"
#include "api/push/events.h"
#include "api/rest/event_stream.h"
#include "api/rest/rest.h"
#include "api/rest/rest_batch.h"
#include "claims/forms.h"
#include "claims/methods.h"

#include <pthread.h>

static char *description;

static void describe_routes(void)
{
    description = openapi_text(route_table());
}

static void answer_openapi(struct exchange *exchange)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_routes);
    exchange_send_json(exchange, 200, json_verbatim(bytes_from(description)));
}

/* clang-format off */
static const struct route own_routes[] = {
    {CLAIMS_ROUTE, BODY_JSON, "callReplayKey", TOPIC_CLAIMS,
     "Claim, complete or inspect a replay key",
     "409 is in_progress, outcome_unknown, claim_lost or not_resolvable, and 410 is erased.",
     .door = rest_idempotency, .finishes_claims = true, .request = &(const struct form){.name = "IdempotencyCall"}},

    {"POST /idempotency/batch", BODY_JSON, "callReplayKeys", TOPIC_CLAIMS,
     "Make many calls on replay keys",
     "Calls are independent, and those on one key run in order. One whose result or checkpoint "
     "has no room in the answer gets 413 ask_alone. Each call needs the scope that it would alone.",
     .door = rest_batch, .request = &claims_batch_form, .names_actor = true,
     .finishes_claims = true,
     .answers = ANSWERS({200, "One result for each call, in order.", &claims_batch_answer})},

    {EVENTS_ROUTE, BODY_NONE, "jmapEvents", TOPIC_JMAP, "Hear of changes (RFC 8620, 7.3)",
     "With the header Last-Event-ID, what has changed since that event is sent at once.",
     .door = event_stream_door, .method = events_methods},

    {"GET /metrics", BODY_NONE, "metrics", TOPIC_OPERATIONS, "Prometheus metrics of this replica",
     .door = rest_metrics, .survives_outage = true},

    {"GET /openapi.json", BODY_NONE, "description", TOPIC_OPERATIONS, "This document",
     .door = answer_openapi, .open = true,
     .answers = ANSWERS({200, "OpenAPI 3.1.", &(const struct form){.is_open = true},
                         "{'openapi':'3.1.0'}", JSON_MEDIA})},
    {0},
};
/* clang-format on */

static struct buffer table;

static void add_doors(const struct route *routes)
{
    for (const struct route *route = routes; route->name; route++)
        buffer_add(&table, BYTES_OF(*route));
}

static void fill_routes(void)
{
    add_doors(own_routes);
    for (const struct method *method = method_table(); method->name; method++) {
        /* One without an operation of its own only names the door that calls it. */
        struct route route = method->route;
        route.method = method;
        if (route.operation_id)
            buffer_add(&table, BYTES_OF(route));
    }
    add_doors(jmap_routes);
    add_doors(mcp_routes);
    add_doors(operations_routes);
    buffer_add(&table, BYTES_OF((struct route){0}));
}

const struct route *route_table(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_routes);
    return (const struct route *)table.data;
}

static bool path_fits(const char *pattern, struct bytes path, struct bytes *id)
{
    const char *at = path.data;
    const char *end = at + path.size;
    *id = NO_BYTES;
    while (*pattern && at < end) {
        if (*pattern != '{') {
            if (*pattern++ != *at++)
                return false;
            continue;
        }
        const char *slash = memchr(at, '/', (size_t)(end - at));
        if (slash == at)
            return false;
        if (!id->data)
            *id = (struct bytes){at, (size_t)((slash ? slash : end) - at)};
        at = slash ? slash : end;
        pattern = strchr(pattern, '}') + 1;
    }
    return !*pattern && at == end;
}

static const struct route *match_among(const struct route *routes, const char *verb,
                                       struct bytes path, struct bytes *id, struct buffer *allowed)
{
    struct bytes wanted = bytes_from(strcmp(verb, "HEAD") ? verb : "GET");
    bool takes_get = false;
    for (const struct route *route = routes; route->name; route++) {
        struct bytes own = {route->name, strcspn(route->name, " ")};
        if (!path_fits(route->name + own.size + 1, path, id))
            continue;
        if (bytes_equal(own, wanted))
            return route;
        buffer_text(allowed, allowed->size ? ", " : "");
        buffer_add(allowed, own);
        takes_get |= bytes_equal(own, bytes_from("GET"));
    }
    if (takes_get)
        buffer_text(allowed, ", HEAD");
    return NULL;
}

const struct route *route_match(const char *verb, struct bytes path, struct bytes *id,
                                struct buffer *allowed)
{
    const struct route *route = match_among(route_table(), verb, path, id, allowed);
    return route ? route : match_among(console_routes, verb, path, id, allowed);
}

const struct method *route_method(const struct route *route)
{
    return route->door ? NULL : route->method;
}
