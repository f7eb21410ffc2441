#include "claims/kept.h"

#include "base/encoding.h"
#include "claims/calls.h"
#include "claims/erasure.h"

/* A key belongs to the account. Without one it belongs to the calling token, so that no other token
 * can have the answer replayed. */
static struct digest key_of(const struct call *call)
{
    const struct vault *vault = call_service(call)->vault;
    const struct principal *caller = &call->exchange->principal;
    if (call->method->has_no_account)
        return VAULT_HASH(vault, "token-request-key", bytes_from(caller->tenant),
                          bytes_from(caller->token_id), call->replay_key);
    return VAULT_HASH(vault, "request-key", BYTES_OF(call->account), bytes_from(call->replay_space),
                      call->replay_key);
}

static struct digest fingerprint_of(const struct call *call, const struct digest *key)
{
    const struct exchange *exchange = call->exchange;
    auto_buffer args = {0};
    json_write_canonical(&args, call->args);
    if (exchange->upload)
        spool_digest(exchange->upload, &args);
    struct digest body = crypto_sha256(buffer_bytes(&exchange->body));
    return VAULT_HASH(call_service(call)->vault, "request", BYTES_OF(*key),
                      bytes_from(call->method->name), bytes_from(call->id),
                      bytes_from(exchange->query), buffer_bytes(&args), BYTES_OF(body));
}

static void replay(struct call *call, struct bytes kept)
{
    /* A batch's entries stay text, unless they must be cut down to the token's scope. */
    static const struct json_slices entries = {2, {"entries"}, .metadata = true};
    json_auto_t *answer =
        json_read(kept, call_allows(call, SCOPE_READ) ? &entries : &json_record_slices, NULL);
    outcome_succeed(&call->outcome, (int)json_get_integer(answer, "status", 0),
                    json_incref(json_object_get(answer, "data")));
    call->outcome.version = json_get_integer(answer, "version", 0);
    call->outcome.replayed = true;
}

void kept_init(struct kept *kept, const struct call *call)
{
    /* A dry run leaves the key alone, or it could turn away the real request beside it. */
    *kept = (struct kept){.wanted = call->replay_key.data && !call->dry_run};
    if (!kept->wanted)
        return;
    kept->claim.key = key_of(call);
    kept->claim.has_account = !call->method->has_no_account;
    kept->claim.account = label_answers_of(&call->account);
    kept->claim.request = (struct claim_request){
        .op = OP_PUT,
        .fingerprint = {true, fingerprint_of(call, &kept->claim.key)},
        .ttl_ms = call_service(call)->settings->ttl_ms,
        .payload = bytes_from(""),
    };
}

void kept_free(struct kept *kept)
{
    claim_call_free(&kept->claim);
    buffer_free(&kept->answer);
}

enum verdict kept_clash(const struct kept *earlier, const struct kept *later)
{
    if (!earlier->wanted || !later->wanted ||
        digest_compare(&earlier->claim.key, &later->claim.key))
        return VERDICT_UNDECIDED;
    return digest_compare(&earlier->claim.request.fingerprint.value,
                          &later->claim.request.fingerprint.value)
               ? VERDICT_KEY_REUSE
               : VERDICT_IN_PROGRESS;
}

bool kept_answers(struct kept *kept, struct call *call, struct db *db)
{
    const struct claim_call *claim = &kept->claim;
    enum verdict verdict = claim->decision.verdict;
    if (verdict == VERDICT_REPLAY && claim->has_account && !claim->row_names_account) {
        if (erasure_came_after(db, &call->account, claim->stored.state_at))
            verdict = VERDICT_ERASED;
        if (db_failure(db))
            verdict = VERDICT_UNAVAILABLE;
    }
    if (verdict == VERDICT_STORED || verdict == VERDICT_CLAIMED)
        return false;
    /* A retry may yet get through. */
    if (verdict != VERDICT_UNAVAILABLE)
        audit_event(&call->exchange->audit, verdict_event(verdict));
    if (verdict == VERDICT_REPLAY)
        replay(call, claim_call_payload(&kept->claim));
    else
        outcome_fail(&call->outcome, verdict_problem(verdict));
    return true;
}

void kept_take_answer(struct kept *kept, const struct call *call)
{
    json_auto_t *answer = json_pack("{si sI sO}", "status", call->outcome.status, "version",
                                    (json_int_t)call->outcome.version, "data", call->outcome.data);
    buffer_truncate(&kept->answer, 0);
    json_write(&kept->answer, answer);
    kept->claim.request.payload = buffer_bytes(&kept->answer);
}
