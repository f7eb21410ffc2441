#include "call/call.h"

#include "base/log.h"
#include "base/metrics.h"
#include "workers/cost.h"

enum {
    UNCOUNTED_ROW_BYTES = 1 << 20, /* The workers are few, so this much each adds up to little. */
};

/* Only the log and the metrics see it, where a 5xx would count as a fault of the service. */
static const struct problem client_gone = {"client_gone", 499, false, "The client has gone."};

struct call *call_new(struct exchange *exchange, const struct method *method, json_t *args,
                      void (*done)(struct call *call))
{
    struct call *call = memory_new(sizeof *call);
    *call = (struct call){.exchange = exchange,
                          .method = method,
                          .args = args,
                          .actor = exchange->headers[HEADER_ACTOR],
                          .actor_field = "Semel-Actor",
                          .done = done};
    return call;
}

void call_free(struct call *call)
{
    json_decref(call->args);
    outcome_free(&call->outcome);
    buffer_free(&call->revoked_hashes);
    free(call);
}

bool call_allows(const struct call *call, enum scope scope)
{
    return principal_allows(&call->exchange->principal, scope);
}

const char *call_actor(const struct call *call)
{
    const char *bound = call->exchange->principal.actor;
    return *bound ? bound : call->actor;
}

struct service *call_service(const struct call *call)
{
    return call->exchange->service;
}

bool call_has_room_for(const struct call *call, size_t stored_bytes)
{
    return stored_bytes <= UNCOUNTED_ROW_BYTES ||
           exchange_reserve(call->exchange, cost_of_bytes(stored_bytes));
}

bool call_is_abandoned(const struct call *call)
{
    return call_service(call)->draining || call_client_is_gone(call);
}

bool call_client_is_gone(const struct call *call)
{
    return call->exchange->client_left(call->exchange);
}

void call_give_up(struct call *call)
{
    outcome_fail(&call->outcome, &client_gone);
}

void call_note_issues(struct call *call, const json_t *issues)
{
    for (size_t i = 0; i < json_array_size(issues); i++) {
        enum shape shape = guard_issue_shape(json_array_get(issues, i));
        if (shape != SHAPE_STABLE)
            call->refused_ids[shape]++;
    }
}

static void report_refusals(const struct call *call)
{
    struct audit *audit = &call->exchange->audit;
    const char *surface = call->exchange->surface;
    for (enum shape shape = 0; shape < SHAPE_STABLE; shape++) {
        if (!call->refused_ids[shape])
            continue;
        audit->refused_ids += call->refused_ids[shape];
        audit->refused_shapes |= 1U << shape;
        metrics_record(METRIC_GUARD_REFUSALS, shape_name(shape), surface,
                       (double)call->refused_ids[shape]);
    }
}

void call_finish(struct call *call)
{
    if (call->method->conclude)
        call->method->conclude(call);
    call_note_issues(call, json_object_get(call->outcome.details, "issues"));
    report_refusals(call);
    if (call->outcome.problem == &client_gone)
        log_event("called_off", call->exchange->surface);
    call->done(call);
}
