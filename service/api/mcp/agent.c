#include "api/mcp/agent.h"

#include "base/instant.h"
#include "records/write/single.h"

/* The key passes the guard as it was given. Its hash would pass whatever the key had been. */
static json_t *entry_of(const struct call *call)
{
    auto_identity key = identity_new((struct identity_scope){call->method->kind->name},
                                     json_get_bytes(call->args, "idempotencyKey"));
    json_t *entry = json_copy(call->args);
    json_object_del(entry, "idempotencyKey");
    json_object_set_new(entry, "source", json_string("mcp"));
    if (key)
        json_object_set_new(entry, "externalId", identity_conceal(key));
    return entry;
}

static void ask_to_confirm(struct call *call, struct ledger *ledger, const json_t *ids)
{
    for (size_t i = 0; i < json_array_size(ids); i++)
        ledger_want_id(ledger, json_text(json_array_get(ids, i)));
    ledger_fetch(ledger);
    json_t *doses = json_array();
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const struct record *dose =
            ledger_record(ledger, call->method->kind, json_text(json_array_get(ids, i)));
        if (dose)
            json_array_append_new(doses, record_present(dose));
    }
    ledger->discarded = true;
    audit_event(&call->exchange->audit, "needs_confirmation");
    outcome_succeed(&call->outcome, 200,
                    json_pack("{ss so}", "status", "needs_confirmation", "nearbyDoses", doses));
    call->outcome.message = memory_format(
        "Nothing was written: a dose of this medication is already logged near that time. Ask "
        "the user. Only if this is an additional dose, call again with confirmAdditionalDose: "
        "true.");
}

static void refuse_reuse(struct call *call, const struct write *write)
{
    outcome_explain(
        &call->outcome,
        write->status == WRITE_CONFLICT ? &problem_identity_conflict
                                        : &problem_identity_may_be_reused,
        "Nothing was written. This idempotencyKey was already used at %s. If this is a new "
        "event, call again with a new key. If it is that same event, it is already logged.",
        instant_format(write->record->created_at).text);
}

static void prepare(struct submission *submission)
{
    submission->scratch = entry_of(submission->call);
    submission_reserve(submission, 1);
    write_prepare(submission->ledger,
                  submission_add(submission, submission->call->method->kind, submission->scratch));
}

static void answer(struct submission *submission)
{
    struct call *call = submission->call;
    struct write *write = submission->writes;
    const json_t *nearby = warnings_ids(write, WARNING_POSSIBLE_DUPLICATE);
    bool clashes = write->status == WRITE_CONFLICT && !write->problem;
    if (nearby && !json_get_flag(call->args, "confirmAdditionalDose")) {
        submission->tally = (struct write_tally){0};
        ask_to_confirm(call, submission->ledger, nearby);
    } else if (write->record && (clashes || warnings_ids(write, WARNING_IDENTITY_MAY_BE_REUSED))) {
        refuse_reuse(call, write);
    } else {
        single_answer(write, &call->outcome);
        json_object_set_new(
            call->outcome.data, "status",
            json_string(write->status == WRITE_INSERTED ? "logged" : "already_logged"));
    }
}

const struct write_stages agent_stages = {prepare, .answer = answer, .may_discard = true};
