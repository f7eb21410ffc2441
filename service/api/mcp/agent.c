#include "api/mcp/agent.h"

#include "base/instant.h"
#include "records/ledger/browse.h"
#include "records/write/single.h"

#include <sys/param.h>

#define READING_REACH_MS (10 * MINUTE_MS) /* A model's "now" moves on between its tries. */

enum {
    NEARBY_READ = 200,
    NEARBY_SHOWN = 5,
};

/* How a model is asked about a likely repeat under a new key. */
static const struct question {
    const char *confirmation;
    const char *list;
    const char *message;
} dose_question = {"confirmAdditionalDose", "nearbyDoses",
                   "Nothing was written: a dose of this medication is already logged near that "
                   "time. Ask the user. Only if this is an additional dose, call again with "
                   "confirmAdditionalDose: true."},
  measurement_question = {"confirmAdditionalMeasurement", "nearbyMeasurements",
                          "Nothing was written: this reading is already logged near that time. Ask "
                          "the user. Only if they measured again, call again with "
                          "confirmAdditionalMeasurement: true."};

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

static void add_nearby(json_t *nearby, const struct record *other)
{
    json_auto_t *shown = other ? record_present(other) : NULL;
    for (size_t i = 0; shown && i < json_array_size(nearby); i++)
        if (json_equal(json_array_get(nearby, i), shown))
            return;
    if (shown && json_array_size(nearby) < NEARBY_SHOWN)
        json_array_append(nearby, shown);
}

static void add_warned(json_t *nearby, struct ledger *ledger, const struct write *write,
                       enum warning warning)
{
    const json_t *ids = warnings_ids(write, warning);
    for (size_t i = 0; i < json_array_size(ids); i++)
        ledger_want_id(ledger, json_text(json_array_get(ids, i)));
    if (ids)
        ledger_fetch(ledger);
    for (size_t i = 0; i < json_array_size(ids); i++)
        add_nearby(nearby, ledger_record(ledger, write->kind, json_text(json_array_get(ids, i))));
}

static bool may_repeat(const struct record *record, const struct record *other)
{
    return other && other != record &&
           (!record->kind->same_reading || record_time(record) == record_time(other) ||
            record->kind->same_reading(record->content, other->content));
}

/* Adds the records of its subject that are listed within `reach` of it. */
static void add_listed(json_t *nearby, struct ledger *ledger, const struct record *record,
                       int64_t reach)
{
    int64_t time = record_time(record);
    json_auto_t *filter = json_pack("{so so}", "from", json_instant(MAX(time - reach, INSTANT_MIN)),
                                    "to", json_instant(MIN(time + reach + 1, INSTANT_MAX)));
    json_copy_member(filter, record->content, record->kind->subject->name);
    auto_rows rows =
        browse_list(ledger, &(struct listing){record->kind, filter, .limit = NEARBY_READ});
    for (size_t row = 0; row < rows_count(rows); row++) {
        const struct record *other = ledger_read_row(ledger, rows, row);
        if (may_repeat(record, other))
            add_nearby(nearby, other);
    }
}

/* The records that a new one may be a repeat of. */
static json_t *list_nearby(struct ledger *ledger, const struct write *write)
{
    json_t *nearby = json_array();
    const struct record *record = write->record;
    if (write->status != WRITE_INSERTED)
        return nearby;
    if (!record->kind->parent) {
        add_listed(nearby, ledger, record, READING_REACH_MS);
    } else if (record_happened(record)) {
        add_warned(nearby, ledger, write, WARNING_POSSIBLE_DUPLICATE);
    } else {
        add_warned(nearby, ledger, write, WARNING_CONFLICTING_OUTCOME);
        add_listed(nearby, ledger, record, probing_window(&(struct probing){ledger}, record));
    }
    return nearby;
}

static void ask_to_confirm(struct submission *submission, const struct question *question,
                           json_t *nearby)
{
    struct call *call = submission->call;
    submission->tally = (struct write_tally){0};
    submission->ledger->discarded = true;
    audit_event(&call->exchange->audit, "needs_confirmation");
    outcome_succeed(&call->outcome, 200,
                    json_pack("{ss sO}", "status", "needs_confirmation", question->list, nearby));
    call->outcome.message = memory_format("%s", question->message);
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
    const struct question *question = write->kind->parent ? &dose_question : &measurement_question;
    json_auto_t *nearby = json_get_flag(call->args, question->confirmation)
                              ? NULL
                              : list_nearby(submission->ledger, write);
    bool clashes = write->status == WRITE_CONFLICT && !write->problem;
    if (json_array_size(nearby)) {
        ask_to_confirm(submission, question, nearby);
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
