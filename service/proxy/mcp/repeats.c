#include "proxy/mcp/repeats.h"

#include "base/instant.h"

#include <sys/param.h>

#define METHOD "mcp.repeat"

enum {
    LEASE_MS = 3000,
    WAIT_MS = 4000,
};

/* One that may yet take effect, or may have, counts however old it is. */
static bool counts(const json_t *earlier, int64_t window_start)
{
    const json_t *state = json_object_get(earlier, "state");
    return json_text_is(state, "completed") ? json_get_instant(earlier, "firstAt", 0) > window_start
                                            : !json_text_is(state, "absent");
}

static void ask_to_confirm(struct guarded *guarded, const json_t *earlier)
{
    auto_buffer text = {0};
    buffer_format(
        &text,
        "This call was not made, since the same one was made before, with the idempotencyKey %s. ",
        json_get_text(earlier, "key"));
    mcp_result_describe(&text, earlier);
    buffer_text(
        &text,
        "\nIf this was a retry, do nothing more, or send that key to get its result. If a second one is meant, send confirmRepeat: true with a new idempotencyKey.");
    guarded_refuse(guarded->call, "needs_confirmation", text.data);
}

/* False if Semel did not answer. */
static bool compare(struct guarded *guarded, const json_t *grant, bool *is_allowed)
{
    json_auto_t *last = mcp_parse(json_verbatim_source(json_object_get(grant, "checkpoint")));
    if (json_text_is(last, guarded->key))
        return *is_allowed = true;
    if (json_is_string(last) && !(guarded->confirms && guarded->has_key)) {
        json_auto_t *answer =
            guarded_ask(guarded, "inspect", guarded->tool, json_text(last).data, NULL);
        const json_t *earlier = json_object_get(answer, "data");
        /* A fence is the database's clock. */
        int64_t now = json_get_integer(grant, "fence", 0) / 1000;
        if (guarded_error_code(answer))
            return false;
        if (counts(earlier, now - guarded->call->gateway->window_ms) &&
            json_text_is(json_object_get(earlier, "holder"), guarded->call->caller)) {
            ask_to_confirm(guarded, earlier);
            return true;
        }
    }
    json_auto_t *saved = guarded_ask(
        guarded, "heartbeat", METHOD, guarded->fingerprint.data,
        json_pack("{ss ss}", "claimToken", guarded->token.data, "checkpoint", guarded->key));
    return *is_allowed = !guarded_error_code(saved);
}

bool repeats_allow(struct guarded *guarded)
{
    const struct mcp_gateway *gateway = guarded->call->gateway;
    if (!gateway->window_ms)
        return true;
    const char *token = guarded->token.data;
    json_int_t ttl_ms = MAX(gateway->window_ms, DAY_MS) + gateway->max_call_ms;
    json_auto_t *grant = guarded_ask(
        guarded, "claim", METHOD, guarded->fingerprint.data,
        json_pack("{ss ss ss si si sI}", "claimToken", token, "checkpoint", guarded->key, "onLapse",
                  "retry", "leaseMs", LEASE_MS, "waitMs", WAIT_MS, "ttlMs", ttl_ms));
    bool is_allowed = false;
    if (guarded_error_code(grant) || !compare(guarded, json_object_get(grant, "data"), &is_allowed))
        guarded_refuse_for_semel(guarded->call, grant);
    json_decref(guarded_ask(guarded, "release", METHOD, guarded->fingerprint.data,
                            json_pack("{ss sb}", "claimToken", token, "keepCheckpoint", true)));
    return is_allowed;
}
