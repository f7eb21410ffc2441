#include "api/jmap/jmap.h"

#include "base/encoding.h"

enum {
    STATE_BYTES = 8
};

static bool is_actor(struct bytes text)
{
    static const struct field actor = {"accountId", &field_key, .max = ACTOR_LIMIT};
    auto_issues issues = {0};
    return text.data && field_accepts(&actor, text, &issues);
}

char *jmap_account_id(const char *actor)
{
    struct buffer id = {0};
    buffer_char(&id, 'a');
    base64url_encode(&id, bytes_from(actor));
    return id.data;
}

char *jmap_actor_of(struct bytes account_id)
{
    auto_buffer actor = {0};
    if (!bytes_starts_with(account_id, "a") ||
        !base64url_decode(&actor, (struct bytes){account_id.data + 1, account_id.size - 1}) ||
        !is_actor(buffer_bytes(&actor)))
        return NULL;
    return memory_text(actor.data, actor.size);
}

static json_t *core_capability(const struct settings *settings)
{
    return json_pack("{si si sI sI si si si s[]}", "maxSizeUpload", 0, "maxConcurrentUpload", 0,
                     "maxSizeRequest", (json_int_t)exchange_json_limit(settings),
                     "maxConcurrentRequests", (json_int_t)settings->max_connections,
                     "maxCallsInRequest", JMAP_CALLS_LIMIT, "maxObjectsInGet", BATCH_LIMIT,
                     "maxObjectsInSet", BATCH_LIMIT, "collationAlgorithms");
}

bool jmap_is_read_only(const struct principal *principal)
{
    return !principal_allows(principal, SCOPE_INGEST) &&
           !principal_allows(principal, SCOPE_IDEMPOTENCY) &&
           !principal_allows(principal, SCOPE_CLAIMS);
}

static void add_account(json_t *session, const struct principal *principal, const char *actor)
{
    auto_free char *id = jmap_account_id(actor);
    json_object_set_new(session, "accounts",
                        json_pack("{s{ss sb sb s{s{} s{}}}}", id, "name", actor, "isPersonal",
                                  *principal->actor && !principal->sign_in.grant_version,
                                  "isReadOnly", jmap_is_read_only(principal), "accountCapabilities",
                                  JMAP_IDEMPOTENCY, JMAP_RECORDS));
    json_object_set_new(session, "primaryAccounts",
                        json_pack("{ss ss}", JMAP_IDEMPOTENCY, id, JMAP_RECORDS, id));
}

static const char *username_of(const struct principal *principal)
{
    if (principal->sign_in.is_present)
        return principal->name;
    return *principal->actor ? principal->actor : principal->tenant;
}

static json_t *session_without_state(const struct exchange *exchange)
{
    const struct principal *principal = &exchange->principal;
    auto_free char *base = exchange_base_url(exchange);
    json_t *session = json_pack(
        "{s{so s{} s{}} s{} s{} ss ss+ ss+ ss+ ss+}", "capabilities", JMAP_CORE,
        core_capability(exchange->service->settings), JMAP_IDEMPOTENCY, JMAP_RECORDS, "accounts",
        "primaryAccounts", "username", username_of(principal), "apiUrl", base, "/jmap",
        "downloadUrl", base, "/jmap/download/{accountId}/{blobId}/{name}?type={type}", "uploadUrl",
        base, "/jmap/upload/{accountId}", "eventSourceUrl", base,
        "/jmap/events?types={types}&closeafter={closeafter}&ping={ping}");
    /* An unbound token may use any account of its tenant, which are too many to list here. */
    const char *actor = *principal->actor ? principal->actor : exchange->headers[HEADER_ACTOR];
    if (is_actor(bytes_from(actor)))
        add_account(session, principal, actor);
    return session;
}

/* A hash of the rest, so it changes with any part, and replicas that are set up alike agree. */
static json_t *state_of(const json_t *session)
{
    auto_buffer text = {0};
    auto_buffer state = {0};
    json_write(&text, session);
    struct digest digest = crypto_sha256(buffer_bytes(&text));
    hex_encode(&state, (struct bytes){(const char *)&digest, STATE_BYTES});
    return json_string(state.data);
}

json_t *jmap_session_state(const struct exchange *exchange)
{
    json_auto_t *session = session_without_state(exchange);
    return state_of(session);
}

void jmap_session(struct exchange *exchange)
{
    json_t *session = session_without_state(exchange);
    json_object_set_new(session, "state", state_of(session));
    exchange_send_json(exchange, 200, session);
}
