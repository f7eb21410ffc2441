#include "files/import/landing.h"

#include "files/import/exported.h"
#include "files/import/undo.h"
#include "files/import/zone.h"
#include "records/duplicates/disagreements.h"
#include "records/forms.h"
#include "records/ledger/merge.h"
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

static const char *reason_for(enum sort sort)
{
    if (sort == SORT_OTHER_PERSON)
        return "other_person";
    return sort == SORT_NO_MEASUREMENT ? "not_a_measurement" : "not_a_dose";
}

static void prepare_item(struct landing *landing, struct item *item, struct write *write)
{
    struct call *call = landing->submission->call;
    write->policy.imported = true;
    write->policy.replace = json_get_flag(call->args, "replace");
    landing->left_out += item->sort == SORT_LEFT_OUT;
    if (!item_is_record(item)) {
        write->status = WRITE_SKIPPED;
        write->refusal = json_pack("{ss}", "reason", reason_for(item->sort));
        return;
    }
    const struct placing *placing = item_needs_identity(item) ? plan_next(landing->plan) : NULL;
    landing->placings[item - landing->items] = placing;
    /* A cell that could not be read is missing from the entry, which must not be reported twice. */
    const struct kind_forms *forms = forms_of(write->kind);
    struct form lenient = forms->cells;
    lenient.partial = true;
    batch_check_entry(call, issues_count(&item->issues) ? &lenient : &forms->row, write,
                      &item->issues);
    item_name_columns(item);
    note_check(landing, item, write);
    if (write->refusal)
        return;
    if (placing) {
        struct series series = placing->series;
        if (item->kind->parent && !settle_medication(landing, item, placing, &series, write))
            return;
        json_object_set_new(item->entry, "externalId",
                            derive_row_id(item->kind, &series, placing->ordinal));
        if (placing->relation != RELATION_NONE)
            ledger_want_id(landing->submission->ledger,
                           bytes_from(uuid_format(&placing->stored).text));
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
static void keep_what_is_unsaid(const struct item *item, const json_t *sent, bool seconds_vary)
{
    const struct layout *layout = item->layout;
    json_t *entry = item->entry;
    if (layout->untimed_is_missed && json_text_is(json_object_get(entry, "outcome"), "missed") &&
        json_text_is(json_object_get(sent, "outcome"), "skipped"))
        json_copy_member(entry, sent, "outcome");
    if (item->lacks_notes)
        json_copy_member(entry, sent, "note");
    const char *field = item->kind->time_field;
    if (!seconds_vary || !json_has(entry, field) || !json_has(sent, field))
        return;
    int64_t own = json_get_instant(entry, field, 0);
    int64_t stored = json_get_instant(sent, field, 0);
    if (own == cell_minute(stored) || stored == cell_minute(own))
        json_copy_member(entry, sent, field);
}

/* The stored record that the row is, or NULL. */
static struct record *find_known(struct ledger *ledger, const struct item *item,
                                 const struct placing *placing, struct write *write)
{
    write->known = placing && placing->relation == RELATION_SAME
                       ? ledger_need(ledger, item->kind, &placing->stored)
                       : exported_record(ledger, item);
    struct record *known = write->known;
    if (!known && write->external)
        known = write->external->record;
    if (!known && write->key)
        known = write->key->record;
    if (!known)
        return NULL;
    /* A derived identity is a record's second only if its time was written another way. */
    bool is_rewritten = placing && (write->known || json_array_size(known->identities) > 1);
    keep_what_is_unsaid(item, known->accepted, item->layout->seconds_vary || is_rewritten);
    /* An older export must not lower the revision, or the app's stale retries would apply. */
    if (json_get_integer(item->entry, "revision", 0) < known->revision)
        json_object_del(item->entry, "revision");
    write->policy.replace |= item->layout->values_change && !known->patched;
    return known;
}

/* A row with an id of its own gets its medication only if it is going to need it. */
static void apply_item(struct landing *landing, const struct item *item, const struct record *known,
                       struct write *write)
{
    struct ledger *ledger = landing->submission->ledger;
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

/* What the row says of its record, which stays with its medication. */
static json_t *proposal_of(const struct write *write)
{
    json_t *proposed = json_object();
    for (const struct field *field = write->kind->content; field->name; field++)
        json_copy_member(proposed, write->entry, field->name);
    if (write->kind->parent)
        json_object_del(proposed, kind_parent_field(write->kind));
    return proposed;
}

/* A row of a merged record is about the one that stands for it, unless that says the same. */
static void note_disagreement(struct landing *landing, struct record *known, struct write *write)
{
    struct ledger *ledger = landing->submission->ledger;
    if (write->status == WRITE_DUPLICATE || write->status == WRITE_UPDATED) {
        if (known->imported)
            disagreements_note_agreement(ledger, known);
        if (!record_is_hidden(known) || write->status == WRITE_DUPLICATE)
            return;
    } else if (write->status != WRITE_STALE &&
               (write->status != WRITE_CONFLICT || write->problem)) {
        return;
    }
    struct record *shown = merge_survivor(ledger, known);
    json_auto_t *proposed = proposal_of(write);
    bool is_same = shown != known && shown->content;
    for (const struct field *field = write->kind->content; is_same && field->name; field++)
        is_same = !json_has(proposed, field->name) ||
                  json_equal(json_object_get(proposed, field->name),
                             json_object_get(shown->content, field->name));
    if (shown->content && !is_same)
        disagreements_note(ledger, shown,
                           &(struct disagreement){write->status == WRITE_STALE
                                                      ? DISAGREEMENT_UNTICKED
                                                      : DISAGREEMENT_EDITED,
                                                  &landing->id, proposed});
}

static void note_replacement(struct landing *landing, const struct placing *placing,
                             struct write *write)
{
    struct ledger *ledger = landing->submission->ledger;
    struct record *stored = ledger_need(ledger, write->kind, &placing->stored);
    if (!stored)
        return;
    struct disagreement disagreement = {DISAGREEMENT_VANISHED, &landing->id};
    if (write->status == WRITE_INSERTED) {
        disagreement.code = DISAGREEMENT_REPLACED;
        disagreement.other = &write->record->id;
        warnings_add(write, WARNING_REPLACED_ROW, &stored->id);
    }
    disagreements_note(ledger, stored, &disagreement);
}

static void decide_item(struct landing *landing, size_t place, struct write *write)
{
    const struct item *item = &landing->items[place];
    const struct placing *placing = landing->placings[place];
    struct record *known = find_known(landing->submission->ledger, item, placing, write);
    CLEANUP(undo_point_free)
    struct undo_point before = known ? undo_point_of(known) : (struct undo_point){0};
    apply_item(landing, item, known, write);
    if (known && write->status == WRITE_UPDATED)
        undo_add_step(known, &landing->id, &before);
    if (known)
        note_disagreement(landing, known, write);
    else if (placing && placing->relation == RELATION_REPLACES)
        note_replacement(landing, placing, write);
    if (write->status == WRITE_INSERTED && landing->has_strengths && item->kind->parent)
        strengths_note(&landing->strengths, write->record, item->medication_dose);
    if (landing->ambiguous[place])
        warnings_add(write, WARNING_AMBIGUOUS_LOCAL_TIME, NULL);
    /* Nothing else makes a row stale: an import has no revisions to fall behind. */
    if (write->status == WRITE_STALE)
        warnings_add(write, WARNING_UNTICKED, &write->record->id);
}

static void decide_chunk(struct submission *submission)
{
    struct landing *landing = submission->context;
    for (size_t i = 0; i < landing->count; i++)
        if (!submission->writes[i].refusal)
            decide_item(landing, i, &submission->writes[i]);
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

/* The row's identity is derived from its times as they are written, so they change only here. */
static void set_times_in_own_zone(struct landing *landing, struct item *item, bool *ambiguous)
{
    struct db *db = landing->submission->ledger->db;
    int64_t offset_ms;
    bool is_offset = cell_read_offset(json_text(item->zone), &offset_ms);
    for (struct cell_time *time = item->times; is_offset && time < item->times + TIME_ROLES; time++)
        if (!time->has_offset)
            *time = (struct cell_time){time->ms - offset_ms, true, true, offset_ms};
    json_auto_t *zone = is_offset ? json_incref(landing->zone)
                                  : zone_find(db, json_string_value(item->zone), &item->issues);
    if (zone || is_offset)
        zone_set_times(db, zone, item, 1, ambiguous);
}

static void set_times(struct landing *landing)
{
    struct item *items = landing->items;
    for (size_t first = 0, end = 0; first < landing->count; first = ++end) {
        while (end < landing->count && !items[end].zone)
            end++;
        if (end > first)
            zone_set_times(landing->submission->ledger->db, landing->zone, items + first,
                           end - first, landing->ambiguous + first);
        if (end < landing->count)
            set_times_in_own_zone(landing, &items[end], &landing->ambiguous[end]);
    }
}

void landing_flush(struct landing *landing)
{
    static const struct write_stages stages = {prepare_chunk, decide_chunk, .answer = answer_chunk};
    set_times(landing);
    pipeline_pass(landing->submission, &stages);
    for (size_t i = 0; i < landing->count; i++)
        item_free(&landing->items[i]);
    landing->count = 0;
}
