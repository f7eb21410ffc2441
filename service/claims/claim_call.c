#include "claims/claim_call.h"

void claim_call_identify(struct claim_call *claim, const struct vault *vault, const char *tenant,
                         const struct digest *account)
{
    claim->key =
        VAULT_HASH(vault, "replay-key", BYTES_OF(*account), claim->given.method, claim->given.key);
    claim->has_account = true;
    claim->account = label_claims_of(account);
    claim->whole_account = *account;
    claim->tenant = tenant;
}

void claim_call_free(struct claim_call *claim)
{
    buffer_free(&claim->opened);
    buffer_free(&claim->label_text);
    claim->place = (struct row_place){0};
    claim->keeps_label = false;
    claim->label = (struct label){0};
}

struct bytes claim_call_payload(const struct claim_call *claim)
{
    return claim->decision.payload == PAYLOAD_GIVEN ? claim->request.payload
                                                    : buffer_bytes(&claim->opened);
}

struct label claim_call_label(const struct claim_call *claim)
{
    const struct decision *decision = &claim->decision;
    const struct label *given = &claim->given;
    struct label label = decision->continues ? claim->label : (struct label){0};
    label.method = given->method;
    label.actor = given->actor;
    label.key = given->key;
    if (!decision->writes)
        return label;
    label.holds = decision->continues && claim_is_held_on_lapse(&claim->stored);
    if (decision->verdict == VERDICT_CLAIMED) {
        label.fence = decision->entry.fence;
        label.holder = given->holder;
        label.trace_id = given->trace_id;
        label.error = NO_BYTES;
        label.holds = claim_is_held_on_lapse(&decision->entry);
    } else if (decision->verdict == VERDICT_FAILED) {
        label.error = given->error;
    } else if (decision->verdict == VERDICT_RESOLVED) {
        if (label.fence == claim->stored.fence)
            label.fence = decision->entry.fence;
        label.resolved_at = decision->now;
        label.was_done = decision->entry.state == ENTRY_COMPLETED;
        label.resolver_id = given->resolver_id;
        label.resolver_name = given->resolver_name;
        label.reason = given->reason;
    }
    return label;
}
