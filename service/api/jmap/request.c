#include "api/jmap/jmap.h"

#include "api/jmap/creation.h"
#include "api/jmap/reference.h"
#include "api/jmap/set.h"
#include "api/jmap/translate.h"
#include "api/jmap/types.h"
#include "api/methods/start.h"
#include "base/metrics.h"

#define NO_ROOM "Too many large answers are in progress."

/* A request in progress. Each call's completion starts the next, on whichever thread it ends. */
struct run {
    struct set_context set; /* First, because the run is each call's context. */
    struct exchange *exchange;
    json_t *request;
    struct responses responses;
    size_t position;
    const struct method
        *crowded_out; /* The last method, but for a /set, whose answer had no room. */
    /* Of the call in progress. */
    json_t *account_id;
    json_t *replay_key;
    char *actor;
};

static void advance(struct run *run);

static void refuse_request(struct exchange *exchange, const char *type, const char *detail,
                           const char *limit)
{
    exchange->reply.content_type = "application/problem+json";
    exchange->reply.error_code = type;
    exchange_send_json(exchange, 400,
                       json_pack("{ss+ si ss ss*}", "type", "urn:ietf:params:jmap:error:", type,
                                 "status", 400, "detail", detail, "limit", limit));
}

void jmap_refuse_size(struct exchange *exchange)
{
    refuse_request(exchange, "limit", "The request is larger than maxSizeRequest.",
                   "maxSizeRequest");
}

static bool uses(const struct run *run, const char *capability)
{
    const json_t *using = json_object_get(run->request, "using");
    for (size_t i = 0; i < json_array_size(using); i++)
        if (json_text_is(json_array_get(using, i), capability))
            return true;
    return false;
}

/* The call in progress. NULL after the last. */
static json_t *current(const struct run *run)
{
    return json_array_get(json_object_get(run->request, "methodCalls"), run->position);
}

static void count_error(struct run *run, const char *type)
{
    metrics_record(METRIC_METHOD_ERRORS, run->exchange->surface, type, 1);
    run->exchange->reply.error_code = type;
}

/* Answers the call with an error of the door's own. `description` may be NULL. */
static void refuse_call(struct run *run, const char *type, const char *description)
{
    const json_t *invocation = current(run);
    bool unavailable = !strcmp(type, JMAP_UNAVAILABLE);
    if (unavailable)
        creation_doubt(run->set.created_ids, json_array_get(invocation, 1));
    count_error(run, type);
    responses_add_refusal(&run->responses,
                          json_pack("{ss ss* ss*}", "type", type, "description", description,
                                    "errorCode", unavailable ? problem_unavailable.code : NULL),
                          json_array_get(invocation, 2));
    run->position++;
}

/* Takes the reference to `arguments`. `error_type` is NULL for a success. The call may have
 * committed, so the only thing that it can still turn into is "unavailable"; false if it did. */
static bool respond(struct run *run, const char *error_type, json_t *arguments)
{
    const json_t *invocation = current(run);
    json_t *name = error_type ? json_string("error") : json_incref(json_array_get(invocation, 0));
    json_t *response = json_pack("[ooO]", name, arguments, json_array_get(invocation, 2));
    if (!response || !responses_add(&run->responses, response)) {
        refuse_call(run, JMAP_UNAVAILABLE, NO_ROOM);
        return false;
    }
    if (error_type)
        count_error(run, error_type);
    run->position++;
    return true;
}

static const struct method *find_method(const struct run *run, struct bytes name)
{
    const char *capability = NULL;
    const struct method *method = jmap_find_method(name, &capability);
    return method && uses(run, capability) ? method : NULL;
}

static void forget_call(struct run *run)
{
    json_decref(run->account_id);
    json_decref(run->replay_key);
    json_decref(run->set.sent);
    free(run->actor);
    run->account_id = run->replay_key = run->set.sent = NULL;
    run->actor = NULL;
}

static void on_done(struct call *call)
{
    struct run *run = call->context;
    const struct problem *problem = call->outcome.problem;
    const char *error_type = problem ? translate_error_type(call) : NULL;
    json_t *arguments = translate_outcome(call);
    if (!problem)
        json_object_set(arguments, "accountId", run->account_id);
    if (call->method->write && !problem)
        creation_learn(run->set.created_ids, arguments);
    else if (call->method->write && problem->retryable)
        creation_doubt(run->set.created_ids, call->args);
    const struct method *method = call->method;
    call_free(call);
    if (!respond(run, error_type, arguments) && !method->write)
        run->crowded_out = method;
    advance(run);
}

static json_t *take_argument(json_t *args, const char *name)
{
    json_t *value = json_incref(json_object_get(args, name));
    json_object_del(args, name);
    return json_is_null(value) ? NULL : value;
}

/* Takes out the arguments that are the door's own, and adopts ids. False after responding. */
static bool translate_arguments(struct run *run, const struct method *method, json_t *args)
{
    run->account_id = take_argument(args, "accountId");
    run->replay_key = method->write ? take_argument(args, "idempotencyKey") : NULL;
    run->actor = jmap_actor_of(json_text(run->account_id));
    run->set.sent = method->write ? json_copy(args) : NULL;
    if (!json_text(run->account_id).data || (run->replay_key && !json_text(run->replay_key).data))
        refuse_call(run, "invalidArguments",
                    "accountId is required, and it and idempotencyKey are strings.");
    else if (!run->actor)
        refuse_call(run, "accountNotFound",
                    "An accountId is the letter a, then the actor in base64url.");
    else if (!creation_adopt_ids(args, run->set.created_ids))
        refuse_call(run, JMAP_UNAVAILABLE,
                    "It names a creation id whose create may or may not have happened.");
    else
        return true;
    return false;
}

/* Returns the call to start, or NULL after responding. */
static struct call *prepare(struct run *run, const json_t *invocation)
{
    if (responses_are_full(&run->responses)) {
        refuse_call(run, JMAP_TOO_LARGE, "The responses so far are too large. Split the request.");
        return NULL;
    }
    struct bytes name = json_text(json_array_get(invocation, 0));
    json_t *args = json_array_get(invocation, 1);
    bool is_echo = bytes_equal(name, bytes_from("Core/echo")) && uses(run, JMAP_CORE);
    const struct method *method = find_method(run, name);
    const char *error =
        is_echo || method ? reference_resolve(args, &run->responses, !is_echo) : "unknownMethod";
    if (error) {
        refuse_call(run, error, NULL);
        return NULL;
    }
    if (!method) {
        respond(run, NULL, json_incref(args));
        return NULL;
    }
    /* Its like would most likely be fetched only to be thrown away, while the service is busiest.
     */
    if (method == run->crowded_out) {
        refuse_call(run, JMAP_UNAVAILABLE, NO_ROOM);
        return NULL;
    }
    if (!translate_arguments(run, method, args))
        return NULL;
    struct call *call = call_new(run->exchange, method, json_incref(args), on_done);
    call->context = run;
    call->actor = run->actor;
    call->actor_field = "accountId";
    call->replay_key = json_text(run->replay_key);
    call->replay_space = method->name;
    return call;
}

static void finish(struct run *run)
{
    struct exchange *exchange = run->exchange;
    json_t *given = json_object_get(run->request, "createdIds");
    json_auto_t *more =
        json_pack("{so* so}", "createdIds",
                  json_is_object(given) ? creation_report(run->set.created_ids, given) : NULL,
                  "sessionState", jmap_session_state(exchange));
    responses_close(&run->responses, more, &exchange->reply.body);
    json_decref(run->set.created_ids);
    json_decref(run->request);
    free(run);
    exchange->reply.status = 200;
    exchange->finish(exchange);
}

static void advance(struct run *run)
{
    for (const json_t *invocation; forget_call(run), (invocation = current(run));) {
        struct call *call = prepare(run, invocation);
        if (call) {
            call_start(call);
            return;
        }
    }
    finish(run);
}

static bool is_request(const json_t *request)
{
    const json_t *using = json_object_get(request, "using");
    const json_t *calls = json_object_get(request, "methodCalls");
    json_t *created = json_object_get(request, "createdIds");
    bool fits = json_is_array(using) && json_is_array(calls) &&
                (!created || json_is_null(created) || json_is_object(created));
    size_t index;
    const char *key;
    json_t *item;
    json_array_foreach(using, index, item)
        fits = fits && json_text(item).data;
    json_object_foreach(created, key, item)
        fits = fits && json_text(item).data;
    json_array_foreach(calls, index, item)
        fits = fits && json_array_size(item) == 3 && json_text(json_array_get(item, 0)).data &&
               json_is_object(json_array_get(item, 1)) && json_text(json_array_get(item, 2)).data;
    return fits;
}

static bool knows_capabilities(const json_t *using)
{
    size_t index;
    const json_t *name;
    json_array_foreach(using, index, name)
        if (!json_text_is(name, JMAP_CORE) && !json_text_is(name, JMAP_IDEMPOTENCY) &&
            !json_text_is(name, JMAP_RECORDS))
            return false;
    return true;
}

void jmap_request(struct exchange *exchange)
{
    /* The arguments of a call lie inside the request, its methodCalls and the invocation. */
    static const struct json_slices payloads = {4,
                                                {"result", "checkpoint"},
                                                .metadata = true,
                                                .metadata_depth = 6,
                                                .records_in = {"create", "update"}};
    auto_free char *error = NULL;
    json_t *request = exchange_read_json(exchange, &payloads, &error);
    if (!request) {
        refuse_request(exchange, "notJSON", error, NULL);
    } else if (!is_request(request)) {
        refuse_request(exchange, "notRequest",
                       "Send {using, methodCalls}, each call as [name, arguments, id].", NULL);
    } else if (!knows_capabilities(json_object_get(request, "using"))) {
        refuse_request(exchange, "unknownCapability",
                       "The session lists the capabilities on offer.", NULL);
    } else if (json_array_size(json_object_get(request, "methodCalls")) > JMAP_CALLS_LIMIT) {
        refuse_request(exchange, "limit", "The request has too many calls.", "maxCallsInRequest");
    } else {
        struct run *run = memory_new(sizeof *run);
        *run = (struct run){{.created_ids = json_object()}, exchange, request};
        responses_open(&run->responses, exchange, json_object_get(request, "methodCalls"));
        json_object_update(run->set.created_ids, json_object_get(request, "createdIds"));
        advance(run);
        return;
    }
    json_decref(request);
}
