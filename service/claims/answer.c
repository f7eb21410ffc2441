#include "claims/answer.h"
#include "base/instant.h"
#include "claims/calls.h"
#include "claims/history.h"
#include "claims/view.h"

#include <sys/param.h>

#define BEFORE_RESULT "{\"state\":\"completed\",\"result\":"
#define AFTER_RESULT ",\"replayed\":"

static const struct {
    const char *event;
    const struct problem *problem;
} verdicts[] = {
    [VERDICT_CLAIMED] = {"claimed"},
    [VERDICT_RENEWED] = {"heartbeat"},
    [VERDICT_FAILED] = {"failed"},
    [VERDICT_STORED] = {"put"},
    [VERDICT_REPLAY] = {"replay"},
    [VERDICT_ABSENT] = {"miss"},
    [VERDICT_RELEASED] = {"released"},
    [VERDICT_INVALIDATED] = {"invalidated"},
    [VERDICT_EXPIRING] = {"expiring"},
    [VERDICT_UNTOUCHED] = {"untouched"},
    [VERDICT_INSPECTED] = {"inspected"},
    [VERDICT_RESOLVED] = {"resolved"},
    [VERDICT_RESOLVED_BEFORE] = {"resolved_before"},
    [VERDICT_IN_PROGRESS] = {"in_progress", &problem_in_progress},
    [VERDICT_OUTCOME_UNKNOWN] = {"outcome_unknown", &problem_outcome_unknown},
    [VERDICT_CLAIM_LOST] = {"claim_lost", &problem_claim_lost},
    [VERDICT_KEY_REUSE] = {"key_reuse_different_args", &problem_key_reuse_different_args},
    [VERDICT_NOT_RESOLVABLE] = {"not_resolvable", &problem_not_resolvable},
    [VERDICT_ERASED] = {"erased", &problem_erased},
    [VERDICT_ASK_ALONE] = {"ask_alone", &problem_ask_alone},
    [VERDICT_UNSEAL_FAILED] = {"unseal_failed", &problem_unseal_failed},
    [VERDICT_UNAVAILABLE] = {"unavailable", &problem_unavailable},
};

const char *verdict_event(enum verdict verdict)
{
    return verdicts[verdict].event;
}

const struct problem *verdict_problem(enum verdict verdict)
{
    return verdicts[verdict].problem;
}

static void add_instant(struct buffer *out, const char *opening, int64_t instant)
{
    buffer_text(out, opening);
    buffer_text(out, instant_format(instant).text);
    buffer_char(out, '"');
}

/* Built as text: a stored result is never parsed again. */
static json_t *completed(const struct claim_call *claim, bool replayed)
{
    const struct claim_entry *entry = &claim->decision.entry;
    auto_buffer out = {0};
    buffer_text(&out, BEFORE_RESULT);
    buffer_add(&out, claim_call_payload(claim));
    buffer_text(&out, replayed ? AFTER_RESULT "true,\"fence\":" : AFTER_RESULT "false,\"fence\":");
    buffer_integer(&out, entry->fence);
    add_instant(&out, ",\"firstAt\":\"", entry->state_at);
    if (entry->is_kept)
        buffer_text(&out, ",\"expiresAt\":null");
    else
        add_instant(&out, ",\"expiresAt\":\"", entry->expires_at);
    buffer_text(&out, entry->result == RESULT_OMITTED ? ",\"resultOmitted\":true}" : "}");
    return json_verbatim(buffer_bytes(&out));
}

/* A result is cut out of what `completed` wrote, and only the rest is parsed. */
json_t *claims_as_object(json_t *data)
{
    struct bytes text = json_verbatim_source(data);
    if (!text.data)
        return json_incref(data);
    if (!bytes_starts_with(text, BEFORE_RESULT))
        return json_read(text, &(struct json_slices){1, {"checkpoint"}}, NULL);
    const char *start = text.data + strlen(BEFORE_RESULT);
    struct bytes rest = {text.data + text.size, 0};
    while (!bytes_starts_with(rest, AFTER_RESULT))
        rest = (struct bytes){rest.data - 1, rest.size + 1};
    auto_buffer outline = {0};
    buffer_text(&outline, BEFORE_RESULT "null");
    buffer_add(&outline, rest);
    json_t *object = json_read(buffer_bytes(&outline), NULL, NULL);
    json_object_set_new(object, "result",
                        json_verbatim((struct bytes){start, (size_t)(rest.data - start)}));
    return object;
}

static json_t *checkpoint_of(const struct claim_call *claim)
{
    return claim_call_payload(claim).data ? json_verbatim(claim_call_payload(claim)) : NULL;
}

/* A renewal has no token. */
static json_t *claimed(const struct claim_call *claim, const char *token)
{
    const struct claim_entry *entry = &claim->decision.entry;
    auto_buffer out = {0};
    buffer_text(&out, "{\"state\":\"claimed\"");
    if (token) {
        buffer_text(&out, ",\"claimToken\":");
        json_write_string(&out, bytes_from(token));
    }
    buffer_text(&out, ",\"fence\":");
    buffer_integer(&out, entry->fence);
    buffer_text(&out, ",\"attempt\":");
    buffer_integer(&out, entry->attempt);
    buffer_text(&out, ",\"onLapse\":");
    json_write_string(&out, bytes_from(view_on_lapse(claim_is_held_on_lapse(entry))));
    add_instant(&out, ",\"leaseExpiresAt\":\"", entry->state_at);
    if (token && claim_call_payload(claim).data) {
        buffer_text(&out, ",\"checkpoint\":");
        buffer_add(&out, claim_call_payload(claim));
    }
    if (token && claim->decision.check_after_ms) {
        buffer_text(&out, ",\"checkAfterMs\":");
        buffer_integer(&out, claim->decision.check_after_ms);
    }
    buffer_text(&out, token && claim->decision.may_have_run ? ",\"mayHaveRun\":true}" : "}");
    return json_verbatim(buffer_bytes(&out));
}

static json_t *viewed(const struct claim_call *claim)
{
    const struct decision *decision = &claim->decision;
    const struct label label = claim_call_label(claim);
    json_t *view = view_entry(&claim->key, &decision->entry, &label, decision->passed);
    if (decision->entry.result == RESULT_OMITTED)
        json_object_set_new(view, "resultOmitted", json_true());
    if (decision->verdict == VERDICT_INSPECTED && decision->entry.attempt)
        claim_history_show(view, &decision->entry, &label, decision->passed);
    if (decision->verdict == VERDICT_INSPECTED && claim_call_payload(claim).data)
        json_object_set_new(view,
                            decision->entry.state == ENTRY_COMPLETED ? "result" : "checkpoint",
                            json_verbatim(claim_call_payload(claim)));
    return view;
}

static json_t *details_of(const struct claim_call *claim)
{
    const struct decision *decision = &claim->decision;
    const struct claim_entry *entry = &decision->entry;
    if (decision->verdict == VERDICT_NOT_RESOLVABLE)
        return json_pack("{ss ss*}", "state",
                         claim_state_names[claim_state_of(entry, decision->passed)], "version",
                         entry->attempt ? view_version(entry->version).text : NULL);
    if (decision->verdict != VERDICT_OUTCOME_UNKNOWN)
        return NULL;
    json_t *details =
        json_pack("{sI so? ss sI so sI}", "fence", (json_int_t)entry->fence, "checkpoint",
                  checkpoint_of(claim), "version", view_version(entry->version).text, "attempt",
                  (json_int_t)entry->attempt, "lapsedAt", json_instant(entry->state_at),
                  "lapsedForMs", (json_int_t)MAX(decision->passed - entry->state_at, 0));
    json_object_set_new(details, "leaseMs", json_integer(entry->lease_ms));
    if (decision->check_after_ms)
        json_object_set_new(details, "checkAfterMs", json_integer(decision->check_after_ms));
    view_add_cause(details, entry, &claim->label, decision->passed);
    return details;
}

static json_t *data_of(const struct claim_call *claim)
{
    static const char *const changes[] = {
        [OP_RELEASE] = "released", [OP_INVALIDATE] = "invalidated", [OP_EXPIRE] = "expiring"};
    enum verdict verdict = claim->decision.verdict;
    switch (verdict) {
    case VERDICT_REPLAY:
    case VERDICT_STORED:
        return completed(claim, verdict == VERDICT_REPLAY);
    case VERDICT_CLAIMED:
    case VERDICT_RENEWED:
        return claimed(claim, verdict == VERDICT_CLAIMED ? claim->token.data : NULL);
    case VERDICT_INSPECTED:
    case VERDICT_RESOLVED:
    case VERDICT_RESOLVED_BEFORE:
        return viewed(claim);
    case VERDICT_FAILED:
        return json_pack("{sb}", "failed", true);
    case VERDICT_ABSENT:
        return json_null();
    default:
        return json_pack("{sb}", changes[claim->request.op], verdict != VERDICT_UNTOUCHED);
    }
}

void claims_answer(const struct claim_call *claim)
{
    struct outcome *outcome = &claim->call->outcome;
    enum verdict verdict = claim->decision.verdict;
    if (verdict_problem(verdict)) {
        outcome_fail(outcome, verdict_problem(verdict));
        if (verdict == VERDICT_OUTCOME_UNKNOWN && claim_has_failed(&claim->decision.entry))
            outcome_explain(
                outcome, &problem_outcome_unknown,
                "The holder reported that its work failed, perhaps after it took effect. "
                "Find out whether it did, then resolve the entry.");
        outcome->details = details_of(claim);
        return;
    }
    outcome_succeed(outcome, verdict == VERDICT_STORED || verdict == VERDICT_CLAIMED ? 201 : 200,
                    data_of(claim));
    outcome->replayed = verdict == VERDICT_REPLAY;
}

size_t answer_shown_size(const struct claim_call *claim)
{
    enum verdict verdict = claim->decision.verdict;
    bool shows = verdict == VERDICT_STORED || claim_shows_stored_payload(verdict);
    return shows ? claim_call_payload(claim).size : 0;
}
