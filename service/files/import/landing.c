#include "files/import/landing.h"

#include "files/import/exported.h"
#include "files/import/zone.h"
#include "records/forms.h"
#include "records/write/pipeline.h"

static void name_by_id(const struct item *item, json_t *id)
{
    json_object_set(item->entry, "medicationId", id);
    json_object_del(item->entry, "medicationName");
}

/* A known dose stays with the medication that its identity was derived from. A new one goes to the
 * one that has its name, which is created now if there is none. */
static bool settle_medication(struct landing *landing, const struct item *item,
                              const struct placing *placing, struct series *series,
                              struct write *write)
{
    json_t *name = placing->subject->name;
    const struct problem *problem = NULL;
    const struct named *named = subjects_find(landing->subjects, name, &problem);
    if (!placing->is_known && problem == &problem_medication_not_found) {
        subjects_create(landing->subjects, name, item->medication_dose);
        named = subjects_find(landing->subjects, name, &problem);
    }
    if (!named && !placing->is_known) {
        write->status = WRITE_CONFLICT;
        write->problem = problem;
        write->refusal = json_object();
        return false;
    }
    if (!placing->is_known)
        series->medication = named->id;
    const struct stem *stem = subject_stem(placing->subject, &series->medication);
    const struct uuid *medication = stem ? &stem->medication : &series->medication;
    if (named && !named->deleted && !uuid_compare(&named->id, medication)) {
        json_object_set(item->entry, "medicationName", name);
    } else {
        json_auto_t *id = record_id_json(medication);
        name_by_id(item, id);
    }
    return true;
}

static void note_check(struct landing *landing, const struct item *item, const struct write *write)
{
    landing->readable += !write->refusal || write->status == WRITE_FAILED;
    if (landing->first_issue || !issues_count(&item->issues))
        return;
    landing->first_issue = json_copy(json_array_get(item->issues.list, 0));
    json_object_set_new(landing->first_issue, "line", json_integer(item->line));
}

static void prepare_item(struct landing *landing, struct item *item, struct write *write)
{
    struct call *call = landing->submission->call;
    write->policy.imported = true;
    write->policy.replace = json_get_flag(call->args, "replace");
    landing->left_out += item->sort == SORT_LEFT_OUT;
    if (!item_is_record(item)) {
        write->status = WRITE_SKIPPED;
        write->refusal =
            json_pack("{ss}", "reason",
                      item->sort == SORT_NO_MEASUREMENT ? "not_a_measurement" : "not_a_dose");
        return;
    }
    const struct placing *placing = item_needs_identity(item) ? plan_next(landing->plan) : NULL;
    /* A cell that could not be read is missing from the entry, which must not be reported twice. */
    const struct kind_forms *forms = forms_of(write->kind);
    struct form lenient = forms->cells;
    lenient.partial = true;
    batch_check_entry(call, issues_count(&item->issues) ? &lenient : &forms->row, write,
                      &item->issues);
    note_check(landing, item, write);
    if (write->refusal)
        return;
    if (placing) {
        struct series series = placing->series;
        if (item->kind->parent && !settle_medication(landing, item, placing, &series, write))
            return;
        json_object_set_new(item->entry, "externalId",
                            derive_row_id(item->kind, &series, placing->ordinal));
    }
    json_object_set(item->entry, "source", landing->subjects->source);
    if (item->origin)
        exported_prepare(landing->submission->ledger, item);
    write_prepare(landing->submission->ledger, write);
}

static void prepare_chunk(struct submission *submission)
{
    struct landing *landing = submission->context;
    submission_reserve(submission, landing->count);
    for (struct item *item = landing->items; item < landing->items + landing->count; item++)
        prepare_item(landing, item, submission_add(submission, item->kind, item->entry));
}

/* What a layout cannot say, it does not contradict. */
static void keep_what_is_unsaid(const struct item *item, const json_t *sent)
{
    const struct layout *layout = item->layout;
    json_t *entry = item->entry;
    if (layout->untimed_is_missed && json_text_is(json_object_get(entry, "outcome"), "missed") &&
        json_text_is(json_object_get(sent, "outcome"), "skipped"))
        json_copy_member(entry, sent, "outcome");
    if (item->lacks_notes)
        json_copy_member(entry, sent, "note");
    const char *field = item->kind->time_field;
    if (!layout->seconds_vary || !json_has(entry, field) || !json_has(sent, field))
        return;
    int64_t own = json_get_instant(entry, field, 0);
    int64_t stored = json_get_instant(sent, field, 0);
    if (own == cell_minute(stored) || stored == cell_minute(own))
        json_copy_member(entry, sent, field);
}

/* A row with an id of its own gets its medication only if it is going to need it. */
static void apply_item(struct landing *landing, const struct item *item, struct write *write)
{
    struct ledger *ledger = landing->submission->ledger;
    write->known = exported_record(ledger, item);
    const struct record *known = write->known;
    if (!known && write->external)
        known = write->external->record;
    if (!known && write->key)
        known = write->key->record;
    if (known) {
        keep_what_is_unsaid(item, known->accepted);
        /* An older export must not lower the revision, or the app's stale retries would apply. */
        if (json_get_integer(item->entry, "revision", 0) < known->revision)
            json_object_del(item->entry, "revision");
        write->policy.replace |= item->layout->values_change && !known->patched;
    }
    bool may_create = !known || (write->policy.replace && !record_is_deleted(known));
    json_t *medication =
        item->kind->parent ? subjects_exported(landing->subjects, item, may_create) : NULL;
    if (medication) {
        name_by_id(item, medication);
        if (!ledger_record(ledger, &kind_medication, json_text(medication)))
            ledger_fetch_record(ledger, &kind_medication, json_text(medication));
    }
    write_apply(ledger, write);
    if (write->problem != &problem_medication_not_found)
        return;
    write->problem = NULL;
    write->status = WRITE_CONFLICT;
    json_t *name = json_object_get(write->entry, "medicationName");
    if (!may_create || !name)
        return;
    subjects_create(landing->subjects, name, item->medication_dose);
    write_apply(ledger, write);
}

static void decide_chunk(struct submission *submission)
{
    struct landing *landing = submission->context;
    for (size_t i = 0; i < landing->count; i++) {
        struct write *write = &submission->writes[i];
        if (write->refusal)
            continue;
        apply_item(landing, &landing->items[i], write);
        if (landing->ambiguous[i])
            warnings_add(write, WARNING_AMBIGUOUS_LOCAL_TIME, NULL);
        /* Nothing else makes a row stale: an import has no revisions to fall behind. */
        if (write->status == WRITE_STALE)
            warnings_add(write, WARNING_UNTICKED, &write->record->id);
    }
}

static void answer_chunk(struct submission *submission)
{
    struct landing *landing = submission->context;
    for (size_t i = 0; i < landing->count; i++) {
        const struct item *item = &landing->items[i];
        batch_report_add(submission->call, &landing->report, &submission->writes[i],
                         json_pack("{sI ss*}", "line", (json_int_t)item->line, "kind",
                                   item->kind == &kind_intake ? NULL : item->kind->name));
    }
}

void landing_flush(struct landing *landing)
{
    static const struct write_stages stages = {prepare_chunk, decide_chunk, .answer = answer_chunk};
    zone_set_times(landing->submission->ledger->db, landing->zone, landing->items, landing->count,
                   landing->ambiguous);
    pipeline_pass(landing->submission, &stages);
    for (size_t i = 0; i < landing->count; i++)
        item_free(&landing->items[i]);
    landing->count = 0;
}
