#include "api/rest/rest_batch.h"

#include "api/methods/start.h"
#include "api/rest/rest.h"
#include "base/instant.h"
#include "base/metrics.h"
#include "claims/forms.h"
#include "claims/round.h"

#define NONE SIZE_MAX
#define BATCH_LONGEST_MS (30 * SECOND_MS)

struct element {
    struct batch *batch;
    json_t *body;
    size_t next_on_key; /* The next element with the same actor, method and key. */
    struct outcome outcome;
};

struct batch {
    struct claim_round round; /* First, so that a pointer to it is one to the batch. */
    struct element *elements;
    size_t count;
    /* The elements whose turn has come, in a queue that each enters once. */
    size_t *ready;
    size_t ready_count;
    size_t started_count;
    int64_t deadline;
    bool has_failed; /* A call got a 503, and each further round would wait as long for its own. */
};

/* A bound token has one actor, however a call names it. */
static struct bytes actor_of(const struct exchange *exchange, const json_t *body)
{
    struct bytes named = json_get_bytes(body, "actorId");
    if (*exchange->principal.actor)
        return NO_BYTES;
    return named.data ? named : bytes_from(exchange->headers[HEADER_ACTOR]);
}

static void chain_keys(struct batch *batch)
{
    json_auto_t *last_on_key = json_object();
    auto_buffer name = {0};
    for (size_t i = 0; i < batch->count; i++) {
        const json_t *body = batch->elements[i].body;
        buffer_truncate(&name, 0);
        buffer_framed(&name, actor_of(batch->round.exchange, body));
        buffer_framed(&name, json_get_bytes(body, "method"));
        buffer_add(&name, json_get_bytes(body, "key"));
        json_t *last = json_object_getn(last_on_key, name.data, name.size);
        if (last) {
            batch->elements[json_integer_value(last)].next_on_key = i;
            json_integer_set(last, (json_int_t)i);
        } else {
            json_object_setn_new_nocheck(last_on_key, name.data, name.size,
                                         json_integer((json_int_t)i));
            batch->ready[batch->ready_count++] = i;
        }
    }
}

/* The later calls on a key must not overtake one that is still to be asked alone. */
static void pass_turn(struct batch *batch, const struct element *element)
{
    for (size_t next = element->next_on_key; next != NONE;
         next = batch->elements[next].next_on_key) {
        if (element->outcome.problem != &problem_ask_alone) {
            batch->ready[batch->ready_count++] = next;
            return;
        }
        outcome_fail(&batch->elements[next].outcome, &problem_ask_alone);
    }
}

static void on_call_done(struct call *call)
{
    struct element *element = call->context;
    element->outcome = call->outcome;
    call->outcome = (struct outcome){0};
    call_free(call);
    element->batch->has_failed |= element->outcome.problem == &problem_unavailable;
    pass_turn(element->batch, element);
}

static void start_element(struct batch *batch, struct element *element)
{
    const json_t *wait = json_object_get(element->body, "waitMs");
    if (wait && !json_is_null(wait)) {
        outcome_refuse_field(&element->outcome, "waitMs", "unknown_field",
                             "A call in a batch cannot wait. Send it alone.");
        pass_turn(batch, element);
        return;
    }
    struct call *call = rest_claim_call(batch->round.exchange, element->body, on_call_done);
    element->body = NULL;
    call->context = element;
    call->round = &batch->round;
    call_start(call);
}

static void finish(struct batch *batch)
{
    struct exchange *exchange = batch->round.exchange;
    struct buffer *out = &exchange->reply.body;
    buffer_text(out, "{\"data\":{\"results\":[");
    for (size_t i = 0; i < batch->count; i++) {
        struct element *element = &batch->elements[i];
        if (!element->outcome.status)
            outcome_fail(&element->outcome, &problem_unavailable);
        buffer_text(out, i ? ",{\"status\":" : "{\"status\":");
        buffer_integer(out, element->outcome.status);
        buffer_char(out, ',');
        outcome_write_members(&element->outcome, exchange->request_id, out);
        buffer_char(out, '}');
        if (element->outcome.problem)
            metrics_record(METRIC_METHOD_ERRORS, exchange->surface, element->outcome.problem->code,
                           1);
        outcome_free(&element->outcome);
        json_decref(element->body);
    }
    buffer_text(out, "]},\"error\":null}");
    claim_round_free(&batch->round);
    free(batch->elements);
    free(batch->ready);
    free(batch);
    exchange->audit.has_entry = exchange->audit.has_account = false;
    exchange->reply.status = 200;
    exchange->finish(exchange);
}

/* A call that its checks refuse is done at once, and makes the next on its key ready. */
static void advance(struct claim_round *round)
{
    struct batch *batch = (struct batch *)round;
    bool goes_on =
        !batch->started_count || !(batch->has_failed || round->exchange->service->draining ||
                                   monotonic_ms() > batch->deadline);
    while (goes_on && batch->started_count < batch->ready_count && !claim_round_is_full(round))
        start_element(batch, &batch->elements[batch->ready[batch->started_count++]]);
    if (!claim_round_send(round))
        finish(batch);
}

void rest_batch(struct exchange *exchange)
{
    /* A call lies two levels down, and may nest as deeply as it could alone. */
    static const struct json_slices payloads = {3, {"result", "checkpoint"}, .extra_depth = 2};
    json_auto_t *request = rest_read_body(exchange, &payloads);
    auto_issues issues = {0};
    if (!request)
        return;
    if (!form_check(&claims_batch_form, request, &issues)) {
        struct outcome outcome = {0};
        outcome_invalid(&outcome, &issues);
        exchange_answer(exchange, &outcome);
        return;
    }
    json_t *calls = json_object_get(request, "calls");
    size_t count = json_array_size(calls);
    struct batch *batch = memory_new(sizeof *batch);
    *batch = (struct batch){.elements = memory_zeroed(count, sizeof *batch->elements),
                            .count = count,
                            .deadline = monotonic_ms() + BATCH_LONGEST_MS,
                            .ready = memory_zeroed(count, sizeof *batch->ready)};
    for (size_t i = 0; i < count; i++)
        batch->elements[i] = (struct element){batch, json_incref(json_array_get(calls, i)), NONE};
    /* From here on each element belongs to one call, and to one thread at a time. */
    json_array_clear(calls);
    claim_round_init(&batch->round, exchange, advance);
    chain_keys(batch);
    advance(&batch->round);
}
