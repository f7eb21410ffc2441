#include "proxy/mcp/repeats.h"

#include "base/instant.h"

#include <sys/param.h>

#define METHOD "mcp.repeat"
#define CONFIRMATION_ADVICE \
    "If a second one is meant, send confirmRepeat: true with a new idempotencyKey."

enum {
    LEASE_MS = 3000,
    WAIT_MS = 4000,
    KEYS_LIMIT = 8,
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
        "\nIf this was a retry, do nothing more, or send that key to get its result. " CONFIRMATION_ADVICE);
    guarded_refuse(guarded->call, "needs_confirmation", text.data);
}

static bool is_confirmed(const struct guarded *guarded)
{
    return guarded->confirms && guarded->has_key;
}

/* Sets `out` to the entry of that key if it is this same call and counts. A key that was freed may
 * have gone to another call since. False if Semel did not answer. */
static bool find_earlier(struct guarded *guarded, const char *key, int64_t window_start,
                         json_t **out)
{
    json_auto_t *answer = guarded_ask(guarded, "inspect", guarded->tool, key, NULL);
    json_t *earlier = json_object_get(answer, "data");
    if (guarded_error_code(answer))
        return false;
    if (!counts(earlier, window_start) || !guarded_has_made(guarded, earlier))
        return true;
    json_auto_t *compared =
        guarded_ask(guarded, "get", guarded->tool, key,
                    json_pack("{ss}", "requestFingerprint", guarded->fingerprint.data));
    if (!guarded_is_refused_with(compared, "key_reuse_different_args"))
        *out = json_incref(earlier);
    return true;
}

/* The checkpoint has the keys of the same call, the newest first. An older one stays for as long as
 * those before it may yet be freed. False if Semel did not answer. */
static bool compare(struct guarded *guarded, const json_t *grant, bool *is_allowed)
{
    json_auto_t *keys = mcp_parse(json_verbatim_source(json_object_get(grant, "checkpoint")));
    if (json_text_is(json_array_get(keys, 0), guarded->key))
        return *is_allowed = true;
    /* A fence is the database's clock, or what that was before it was put back. Of that and ours,
     * the earlier lets fewer repeats through. */
    int64_t now = MIN(json_get_integer(grant, "fence", 0) / 1000, instant_now());
    int64_t window_start = now - guarded->call->gateway->window_ms;
    json_auto_t *kept = json_pack("[s]", guarded->key);
    for (size_t i = 0; i < json_array_size(keys) && json_array_size(kept) < KEYS_LIMIT; i++) {
        json_t *key = json_array_get(keys, i);
        json_auto_t *earlier = NULL;
        if (!json_is_string(key) || json_text_is(key, guarded->key))
            continue;
        if (!find_earlier(guarded, json_text(key).data, window_start, &earlier))
            return false;
        if (!earlier)
            continue;
        if (!is_confirmed(guarded)) {
            ask_to_confirm(guarded, earlier);
            return true;
        }
        json_array_append(kept, key);
        if (json_text_is(json_object_get(earlier, "state"), "completed"))
            break;
    }
    json_auto_t *saved =
        guarded_ask(guarded, "heartbeat", METHOD, guarded->fingerprint.data,
                    json_pack("{ss sO}", "claimToken", guarded->token.data, "checkpoint", kept));
    return *is_allowed = !guarded_error_code(saved);
}

/* An erasure has left only that the same call was made, and not when. */
static bool allow_after_erasure(struct guarded *guarded)
{
    if (!is_confirmed(guarded))
        guarded_refuse(
            guarded->call, "needs_confirmation",
            "This call was not made, since the same one was made before. Its result has been erased.\nIf this was a retry, do nothing more. " CONFIRMATION_ADVICE);
    return is_confirmed(guarded);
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
        json_pack("{ss s[s] ss si si sI}", "claimToken", token, "checkpoint", guarded->key,
                  "onLapse", "retry", "leaseMs", LEASE_MS, "waitMs", WAIT_MS, "ttlMs", ttl_ms));
    if (guarded_is_refused_with(grant, "erased"))
        return allow_after_erasure(guarded);
    bool is_allowed = false;
    if (guarded_error_code(grant) || !compare(guarded, json_object_get(grant, "data"), &is_allowed))
        guarded_refuse_for_semel(guarded->call, grant);
    json_decref(guarded_ask(guarded, "release", METHOD, guarded->fingerprint.data,
                            json_pack("{ss sb}", "claimToken", token, "keepCheckpoint", true)));
    return is_allowed;
}
