#include "proxy/mcp/guard.h"

#include "base/encoding.h"
#include "base/instant.h"
#include "claims/fingerprint.h"
#include "claims/forms.h"
#include "proxy/mcp/repeats.h"
#include "server/fields.h"

#include <sys/param.h>

#define UNKNOWN_ADVICE                                                                       \
    "It may have taken effect. Do not try again, under this key or another: tell the user, " \
    "so that a person can check and settle it."

enum {
    LEASE_MS = 10000,
    WAIT_MS = 1000,
    TOKEN_BYTES = 18,
    STORE_PATIENCE_MS = 300000,
    RELEASE_PATIENCE_MS = 30000,
};

static void guarded_free(struct guarded *guarded)
{
    free(guarded->key);
    buffer_free(&guarded->fingerprint);
    buffer_free(&guarded->token);
}

/* A new reference to the member, which goes unless the tool has one of that name itself. */
static json_t *take_member(json_t *object, const char *name, bool is_the_tools)
{
    json_t *value = mcp_parse(json_verbatim_source(json_object_get(object, name)));
    if (!is_the_tools)
        json_object_del(object, name);
    return value;
}

static char *key_text(const json_t *value)
{
    if (json_is_integer(value))
        return memory_format("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return json_text(value).size ? memory_format("%s", json_text(value).data) : NULL;
}

static void take_key(struct guarded *guarded, json_t *params, struct known_tool tool)
{
    json_t *arguments = json_object_get(params, "arguments");
    json_auto_t *in_meta =
        take_member(json_object_get(params, "_meta"), "semel/idempotencyKey", false);
    json_auto_t *in_header = guarded->call->key ? json_string(guarded->call->key) : NULL;
    json_auto_t *in_arguments = take_member(arguments, "idempotencyKey", tool.owns_key);
    json_auto_t *confirmation = take_member(arguments, "confirmRepeat", tool.owns_confirmation);
    const json_t *sources[] = {in_meta, in_header, in_arguments};
    for (size_t i = 0; i < COUNT(sources) && !guarded->key; i++)
        guarded->key = key_text(sources[i]);
    guarded->has_key = guarded->key != NULL;
    guarded->confirms = json_is_true(confirmation);
    random_text(&guarded->token, TOKEN_BYTES);
    if (guarded->key)
        return;
    struct buffer own = {0};
    buffer_text(&own, "call-");
    random_text(&own, TOKEN_BYTES);
    guarded->key = own.data;
}

/* A value that has no canonical form is compared as it is written. */
static void take_fingerprint(struct guarded *guarded, const json_t *params)
{
    auto_buffer text = {0};
    json_write(&text, json_object_get(params, "arguments"));
    json_auto_t *arguments = json_read(buffer_bytes(&text), NULL, NULL);
    json_auto_t *ignore = json_pack("[s]", "/confirmRepeat");
    const char *list = guarded->call->gateway->ignore;
    for (struct bytes item; header_next_item(&list, &item);)
        json_array_append_new(ignore, json_from_bytes(item));
    auto_buffer whole = {0};
    buffer_framed(&whole, bytes_from(guarded->call->caller));
    buffer_framed(&whole, bytes_from(guarded->tool));
    if (json_is_object(arguments))
        fingerprint_text(&whole, arguments, ignore);
    else
        buffer_text(&whole, json_is_null(arguments) ? "{}" : text.data);
    struct digest digest = crypto_sha256(buffer_bytes(&whole));
    hex_encode(&guarded->fingerprint, BYTES_OF(digest));
}

/* As far as a holder tells them apart. */
static enum verdict verdict_of(enum claim_op op, const json_t *answer)
{
    if (guarded_is_refused_with(answer, "claim_lost") || guarded_is_refused_with(answer, "erased"))
        return VERDICT_CLAIM_LOST;
    if (!answer || (json_get_flag(json_object_get(answer, "meta"), "retryable") &&
                    !guarded_is_refused_with(answer, "in_progress")))
        return VERDICT_UNAVAILABLE;
    if (!json_text_is(json_object_get(json_object_get(answer, "data"), "state"), "claimed"))
        return VERDICT_UNTOUCHED;
    return op == OP_CLAIM ? VERDICT_CLAIMED : VERDICT_RENEWED;
}

/* Borrows `more`, which may be NULL, and returns a new reference. */
static json_t *send_as_holder(struct guarded *guarded, enum claim_op op, json_t *more)
{
    json_t *members = json_pack("{ss}", "claimToken", guarded->token.data);
    json_object_update(members, more);
    int64_t sent_at = monotonic_ms();
    json_t *answer = guarded_ask(guarded, claim_op_names[op], guarded->tool, guarded->key, members);
    holder_hear(&guarded->holder, op, verdict_of(op, answer), sent_at, monotonic_ms());
    return answer;
}

static void send_ending(struct guarded *guarded, json_t *more)
{
    json_auto_t *answer = send_as_holder(guarded, guarded->holder.op, more);
    if ((guarded_is_refused_with(answer, "result_too_large") ||
         guarded_is_refused_with(answer, "too_large")) &&
        !json_object_del(more, "result")) {
        json_object_set_new(more, "resultOmitted", json_true());
        holder_finish(&guarded->holder, OP_PUT, STORE_PATIENCE_MS, monotonic_ms());
        send_ending(guarded, more);
    }
}

static void start_finishing(struct guarded *guarded, enum claim_op op, json_t *more)
{
    holder_finish(&guarded->holder, op, op == OP_PUT ? STORE_PATIENCE_MS : RELEASE_PATIENCE_MS,
                  monotonic_ms());
    if (holder_has_call(&guarded->holder))
        send_ending(guarded, more);
}

/* The caller has its answer by now, and does not wait for a Semel that is down. */
static void go_on_finishing(struct guarded *guarded, json_t *more)
{
    while (holder_has_call(&guarded->holder)) {
        sleep_us(MAX(guarded->holder.due_at - monotonic_ms(), 0) * 1000);
        if (guarded->call->gateway->door->is_stopping(guarded->call))
            holder_hurry(&guarded->holder, guarded->holder.op == OP_PUT ? LEASE_MS : 0);
        send_ending(guarded, more);
    }
}

static void refuse_reuse(struct guarded *guarded)
{
    json_auto_t *answer = guarded_ask(guarded, "inspect", guarded->tool, guarded->key, NULL);
    const json_t *first = json_object_get(answer, "data");
    auto_buffer text = {0};
    if (guarded_error_code(answer)) {
        guarded_refuse_for_semel(guarded->call, answer);
    } else if (guarded_has_made(guarded, first)) {
        buffer_text(
            &text,
            "This call was not made. A first call was made under this idempotencyKey, with other arguments. ");
        mcp_result_describe(&text, first);
        buffer_text(&text,
                    "\nUse a new key only for an action that is meant in addition to that one.");
        guarded_refuse(guarded->call, "key_reuse_different_args", text.data);
    } else {
        guarded_refuse(
            guarded->call, "credentials_changed",
            "This call was not made. A call was made under this idempotencyKey with other credentials. If that was you, do not send it again under a new key. If you never used this key, choose another.");
    }
}

static json_t *holder_name(const struct mcp_call *call)
{
    const char *server = call->gateway->server;
    return server ? json_sprintf("%s %s", call->caller, server) : json_string(call->caller);
}

/* Another server may have a tool of the same name, or it may be this one under a new command. So
 * the call is neither replayed nor made. False after answering it. */
static bool require_same_server(struct guarded *guarded)
{
    if (!guarded->call->gateway->server)
        return true;
    json_auto_t *answer = guarded_ask(guarded, "inspect", guarded->tool, guarded->key, NULL);
    json_auto_t *own = holder_name(guarded->call);
    const json_t *entry = json_object_get(answer, "data");
    if (guarded_error_code(answer)) {
        guarded_refuse_for_semel(guarded->call, answer);
        return false;
    }
    if (!guarded_has_made(guarded, entry) || json_equal(own, json_object_get(entry, "holder")))
        return true;
    auto_buffer text = {0};
    buffer_text(
        &text,
        "This call was not made. The same call was made under this idempotencyKey at a server that was started by another command. ");
    mcp_result_describe(&text, entry);
    buffer_text(
        &text,
        "\nIf that was this call, do nothing more. Otherwise send confirmRepeat: true with a new idempotencyKey.");
    guarded_refuse(guarded->call, "server_changed", text.data);
    return false;
}

static void answer_without_grant(struct guarded *guarded, const json_t *answer)
{
    struct mcp_call *call = guarded->call;
    if (!guarded_error_code(answer)) {
        if (!require_same_server(guarded))
            return;
        call->event = "replayed";
        mcp_result_write_replay(&call->answer, &call->asker, json_object_get(answer, "data"));
        call->gateway->door->answer(call);
    } else if (guarded_is_refused_with(answer, "key_reuse_different_args")) {
        refuse_reuse(guarded);
    } else if (guarded_is_refused_with(answer, "outcome_unknown")) {
        guarded_refuse(call, "outcome_unknown",
                       "This call was made before, and no result came. " UNKNOWN_ADVICE);
    } else if (guarded_is_refused_with(answer, "in_progress")) {
        guarded_refuse(
            call, "in_progress",
            "This call was made before, and is still running. Send it again later, with the same idempotencyKey.");
    } else if (guarded_is_refused_with(answer, "erased")) {
        guarded_refuse(
            call, "erased",
            "This call was made before, and its result has been erased. Do not make it again.");
    } else {
        guarded_refuse_for_semel(call, answer);
    }
}

/* False after answering the call. */
static bool claim(struct guarded *guarded)
{
    struct mcp_call *call = guarded->call;
    const struct mcp_gateway *gateway = call->gateway;
    json_auto_t *terms =
        json_pack("{ss so si si}", "requestFingerprint", guarded->fingerprint.data, "holder",
                  holder_name(call), "leaseMs", LEASE_MS, "waitMs", WAIT_MS);
    if (gateway->window_ms > DAY_MS)
        json_object_set_new(terms, "ttlMs", json_integer(gateway->window_ms));
    json_auto_t *answer = NULL;
    int64_t deadline = monotonic_ms() + gateway->max_call_ms + LEASE_MS;
    do {
        json_decref(answer);
        answer = send_as_holder(guarded, OP_CLAIM, terms);
    } while (guarded_is_refused_with(answer, "in_progress") && monotonic_ms() < deadline &&
             !call->is_cancelled && !gateway->door->is_abandoned(call));
    if (guarded->holder.stage != HOLDER_WORKING)
        answer_without_grant(guarded, answer);
    return guarded->holder.stage == HOLDER_WORKING;
}

static enum mcp_ending await_response(struct guarded *guarded)
{
    struct mcp_call *call = guarded->call;
    const struct holder *holder = &guarded->holder;
    int64_t deadline = monotonic_ms() + call->gateway->max_call_ms;
    enum mcp_ending ending;
    while (!(ending = guarded_await(call, holder_has_call(holder) ? MIN(holder->due_at, deadline)
                                                                  : deadline))) {
        if (monotonic_ms() >= deadline)
            mcp_call_hear(
                call, MCP_BROKEN,
                bytes_from("The server did not finish within the limit on a call's time."));
        else
            json_decref(send_as_holder(guarded, OP_HEARTBEAT, NULL));
    }
    return ending;
}

static void settle(struct guarded *guarded, enum mcp_ending ending)
{
    struct mcp_call *call = guarded->call;
    struct mcp_message response = mcp_read(buffer_bytes(&call->response));
    enum response_meaning meaning = ending == MCP_BROKEN ? RESPONSE_UNKNOWN : RESPONSE_NOTHING_DONE;
    if (ending == MCP_ANSWERED)
        meaning = mcp_result_meaning(&response);
    json_auto_t *more = json_object();
    auto_buffer text = {0};
    if (meaning == RESPONSE_UNKNOWN) {
        const char *why = ending == MCP_BROKEN
                              ? call->response.data
                              : "The server lost its own connection, or timed out.";
        json_object_set_new(more, "error", json_string(why));
        start_finishing(guarded, OP_FAIL, more);
        buffer_format(&text, "This call was made, and no result came. %s " UNKNOWN_ADVICE, why);
        guarded_refuse(call, "outcome_unknown", text.data);
    } else if (ending == MCP_NEVER_SENT) {
        start_finishing(guarded, OP_RELEASE, more);
        guarded_refuse(
            call, "upstream_unreachable",
            "This call was not made, since the server cannot be reached. Try again shortly, with the same idempotencyKey.");
    } else {
        if (meaning == RESPONSE_FINAL) {
            mcp_result_write_stored(&text, &response);
            json_object_set_new(more, "result", json_verbatim(buffer_bytes(&text)));
        }
        start_finishing(guarded, meaning == RESPONSE_FINAL ? OP_PUT : OP_RELEASE, more);
        call->event = meaning == RESPONSE_FINAL ? "stored" : "freed";
        guarded_pass_answer(call);
    }
    go_on_finishing(guarded, more);
}

void mcp_guard(struct mcp_call *call, json_t *request, struct known_tool tool)
{
    json_t *params = json_object_get(request, "params");
    CLEANUP(guarded_free)
    struct guarded guarded = {call, json_get_text(params, "name"), .holder = {LEASE_MS}};
    take_key(&guarded, params, tool);
    take_fingerprint(&guarded, params);
    if (claim(&guarded) && repeats_allow(&guarded)) {
        guarded_forward(call, request);
        settle(&guarded, await_response(&guarded));
        return;
    }
    start_finishing(&guarded, OP_RELEASE, NULL);
    go_on_finishing(&guarded, NULL);
}
