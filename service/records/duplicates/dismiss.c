#include "records/duplicates/dismiss.h"

#include "records/duplicates/disagreements.h"
#include "records/duplicates/grouping.h"
#include "records/ledger/dismissals.h"

#define TOO_FEW "Name at least two different records, or one that an import disagrees with."

/* The distinct ones, sorted. The caller frees the array. */
static struct uuid *read_ids(const json_t *args, size_t *count)
{
    const json_t *texts = json_object_get(args, "ids");
    size_t given = json_array_size(texts);
    struct uuid *ids = memory_zeroed(given, sizeof *ids);
    for (size_t i = 0; i < given; i++)
        uuid_read(json_text(json_array_get(texts, i)), &ids[i]);
    qsort(ids, given, sizeof *ids, uuid_compare);
    *count = 0;
    for (size_t i = 0; i < given; i++)
        if (!*count || uuid_compare(&ids[*count - 1], &ids[i]))
            ids[(*count)++] = ids[i];
    return ids;
}

static void check_ids(json_t *args, struct issues *issues)
{
    const json_t *texts = json_object_get(args, "ids");
    if (issues_count(issues))
        return;
    for (size_t i = 0; i < json_array_size(texts); i++) {
        if (!uuid_read(json_text(json_array_get(texts, i)), &(struct uuid){0})) {
            issues_add(issues, "ids", "invalid_id", "Element %zu is not the id of a record.", i);
            return;
        }
    }
    if (!json_array_size(texts))
        issues_add(issues, "ids", "too_few", TOO_FEW);
}

const struct form dismiss_form = {
    {FIELDS({"ids", &field_texts, .required = true, .max = GROUP_IDS_LIMIT,
             .about = "Records of one kind. No two of them will look doubled again. One alone "
                      "keeps what it says against an import.",
             .keywords = "{'minItems':1,'uniqueItems':true}", .described_as = &field_id,
             .example = EXAMPLE_IDS})},
    {check_ids},
};

static void prepare(struct submission *submission)
{
    const json_t *texts = json_object_get(submission->call->args, "ids");
    for (size_t i = 0; i < json_array_size(texts); i++)
        ledger_want_id(submission->ledger, json_text(json_array_get(texts, i)));
}

/* A deleted or merged record counts: it can come back, and the dismissal must hold then. */
static bool require_records(struct call *call, struct ledger *ledger)
{
    const json_t *texts = json_object_get(call->args, "ids");
    const struct kind *kind = NULL;
    for (size_t i = 0; i < json_array_size(texts) && !call->outcome.problem; i++) {
        const struct record *record =
            ledger_record(ledger, NULL, json_text(json_array_get(texts, i)));
        if (!record)
            outcome_explain(&call->outcome, &problem_not_found,
                            "Element %zu of ids is no record of this account.", i);
        else if (kind && record->kind != kind)
            outcome_refuse_field(&call->outcome, "ids", "mixed_kinds",
                                 "The records must all be of one kind.");
        else
            kind = record->kind;
    }
    return !call->outcome.problem;
}

static bool require_room(struct call *call, const struct rows *marked, const struct uuid *mark)
{
    for (size_t row = 0; row < rows_count(marked); row++) {
        struct bytes marks = rows_bytes(marked, row, MARKED_ROW_DISMISSALS);
        if (marks.size < DISMISSALS_LIMIT * sizeof *mark ||
            dismissals_overlap(BYTES_OF(*mark), marks))
            continue;
        auto_free char *message =
            memory_format("One of these records is in %d dismissals already, which is the most.",
                          DISMISSALS_LIMIT);
        outcome_refuse_field(&call->outcome, "ids", "too_many_dismissals", message);
        return false;
    }
    return true;
}

/* The mark comes from the ids, so that a repeat adds nothing. */
static void mark_distinct(struct call *call, struct ledger *ledger, const struct uuid *ids,
                          size_t count)
{
    struct digest hash = VAULT_HASH(ledger->vault, "dismissal", BYTES_OF(ledger->account),
                                    {(const char *)ids, count * sizeof *ids});
    struct uuid mark;
    memcpy(&mark, &hash, sizeof mark);
    auto_rows marked = dismissals_find(ledger, ids, count);
    if (!require_room(call, marked, &mark))
        return;
    for (size_t i = 0; i < count; i++)
        dismissals_add(ledger, &ids[i], &mark);
}

static struct record *record_of(struct ledger *ledger, const struct uuid *id)
{
    return ledger_record(ledger, NULL, bytes_from(uuid_format(id).text));
}

static void answer(struct submission *submission)
{
    struct call *call = submission->call;
    struct ledger *ledger = submission->ledger;
    size_t count = 0;
    auto_free struct uuid *ids = read_ids(call->args, &count);
    if (!require_records(call, ledger))
        return;
    if (count > 1)
        mark_distinct(call, ledger, ids, count);
    else if (!disagreements_of(record_of(ledger, ids)))
        outcome_refuse_field(&call->outcome, "ids", "too_few", TOO_FEW);
    if (call->outcome.problem)
        return;
    for (size_t i = 0; i < count; i++)
        disagreements_dismiss(ledger, record_of(ledger, &ids[i]), ids, count);
    ledgers_flush((struct ledgers){ledger, 1});
    audit_event(&call->exchange->audit, call->dry_run ? NULL : "dismissed");
    outcome_succeed(&call->outcome, 200, json_pack("{ss}", "status", "dismissed"));
}

/* It reads and writes in its last stage, so it must have the transaction to itself. */
const struct write_stages dismiss_stages = {prepare, .answer = answer, .may_discard = true};
