#include "proxy/replay.h"

#include "claims/calls.h"
#include "proxy/browser.h"
#include "proxy/coding.h"
#include "store/rollback.h"

enum {
    DECODED_LIMIT = 32 << 20
};

static bool has_room(struct proxy_request *request, size_t size)
{
    if (size <= SMALL_BYTES || http_charge(&request->http, size, PACE_CLIENT))
        return true;
    http_refuse(&request->http, &problem_unavailable,
                "Too many large answers are in progress. Send it again.");
    return false;
}

static void refuse_as_omitted(struct proxy_request *request, int status)
{
    http_refuse(&request->http, &problem_result_omitted, NULL);
    request->refusal_members =
        json_pack("{so}", "firstStatus", status ? json_integer(status) : json_null());
}

void replay_entry(struct proxy_request *request, const struct claim_call *claim)
{
    const struct claim_entry *entry = &claim->decision.entry;
    struct answer *answer = &request->transfer.answer;
    struct bytes result = claim_call_payload(claim);
    request->event = "replayed";
    request->is_own_answer = true;
    if (!has_room(request, result.size))
        return;
    bool is_answer = answer_read(result, answer);
    /* Anyone may send a delivery's id, and only the API could check the signature. */
    if (request->plan->sender && is_answer) {
        answer_free(answer);
    } else if (!is_answer || entry->result == RESULT_OMITTED) {
        refuse_as_omitted(request, answer->status);
        return;
    }
    if (!coding_is_accepted(&request->message.lines, answer) &&
        coding_remove(answer, DECODED_LIMIT))
        has_room(request, answer->body.size);
    lines_remove(&answer->lines, "Date,Idempotent-Replayed");
    lines_add_text(&answer->lines, "Idempotent-Replayed", "true");
    /* After a resolve as not done, the result is a holder's again. */
    bool is_a_persons = entry->resolve.present && !entry->claim.present;
    browser_fit_replay(request, &answer->lines, !is_a_persons);
}

void replay_refusal(struct proxy_request *request, const struct claim_call *claim)
{
    enum verdict verdict = claim->decision.verdict;
    if (verdict != VERDICT_OUTCOME_UNKNOWN) {
        bool is_stopped =
            verdict == VERDICT_UNAVAILABLE && rollback_is_found(request->service->pool);
        http_refuse(&request->http,
                    is_stopped ? &problem_database_rolled_back : verdict_problem(verdict), NULL);
        return;
    }
    http_refuse(&request->http, &problem_outcome_unknown,
                "The first request with this key may have taken effect. It is not sent again "
                "until an operator has resolved it. Do not send it under a new key.");
    bool has_failed = claim_has_failed(&claim->decision.entry);
    struct bytes error = has_failed ? claim_call_label(claim).error : NO_BYTES;
    request->refusal_members = json_pack("{ss so*}", "cause", has_failed ? "failed" : "lapsed",
                                         "error", error.data ? json_from_bytes(error) : NULL);
}
