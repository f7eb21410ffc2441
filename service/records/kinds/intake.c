/* A dose of a medication: taken, skipped or missed. */
#include "base/instant.h"
#include "call/guard.h"
#include "records/write/warnings.h"

#define RETRY_MS (10 * MINUTE_MS)
#define IS_TAKEN "{'properties':{'outcome':{'const':'taken'}}}"

static const char *const outcomes[] = {"taken", "skipped", "missed", NULL};

static const struct field content[] = {
    {"medicationId", &field_identity, .help = "The id of the medication, from list_medications.",
     .about = "The id of the medication. Where the path has it too, they must agree.",
     .described_as = &field_id, .example = "'019ca875-0c00-7000-8a1d-6f30ad2a9cb1'"},
    {"outcome", &field_choice, .choices = outcomes, .help = "Defaults to taken.",
     .fallback = "'taken'"},
    {"takenAt", &field_instant, .help = "When it was taken, with an offset. Defaults to now.",
     .about = "When it was taken, at most a day ahead. Defaults to now, except in a batch.",
     .example = "'2026-03-01T07:05:00.000Z'"},
    {"scheduledFor", &field_instant, .help = "When it was due. Required if skipped or missed."},
    {"amount", &field_amount, .help = "How much, counted in the unit.", .example = "500"},
    {"unit", LABEL_FIELD, .help = "Such as mg or tablet.", .example = "'mg'"},
    {"doseTaken", &field_text, .max = IDENTIFIER_LIMIT, .help = "The dose in words."},
    {"note", NOTE_FIELD},
    {0},
};

static bool was(const json_t *dose, const char *outcome)
{
    return json_text_is(json_object_get(dose, "outcome"), outcome);
}

static bool is_taken(const json_t *dose)
{
    return !json_has(dose, "outcome") || was(dose, "taken");
}

static void fill_defaults(json_t *dose)
{
    if (!json_has(dose, "outcome"))
        json_object_set_new_nocheck(dose, "outcome", json_string_nocheck("taken"));
}

static bool lacks_time(const json_t *dose)
{
    return is_taken(dose) && !json_has(dose, "takenAt");
}

static const char *listed_by(const json_t *dose)
{
    return is_taken(dose) ? "takenAt" : "scheduledFor";
}

static void check_not_future(json_t *dose, struct issues *issues)
{
    if (json_get_instant(dose, "takenAt", 0) > instant_now() + DAY_MS)
        issues_add(issues, "takenAt", "in_future", "Lies more than a day ahead. Check the clock.");
}

static void check_dose(json_t *dose, struct issues *issues)
{
    int references = json_has(dose, "medicationId") + json_has(dose, "medication") +
                     json_has(dose, "medicationName");
    if (references != 1)
        issues_add(issues, "medicationId", references ? "conflicting_fields" : "required",
                   "Name the medication in exactly one way.");
    if ((was(dose, "skipped") || was(dose, "missed")) && !json_has(dose, "scheduledFor"))
        issues_add(issues, "scheduledFor", "required",
                   "A skipped or missed dose needs its scheduled time.");
}

static void check_single(json_t *dose, struct issues *issues)
{
    check_dose(dose, issues);
    check_not_future(dose, issues);
}

static void check_complete(json_t *dose, struct issues *issues)
{
    check_dose(dose, issues);
    if (lacks_time(dose))
        issues_add(issues, "takenAt", "required",
                   "This taken dose needs the time when it was taken.");
}

/* A batch may have waited in an outbox for days, so "now" would be the wrong time. */
static void check_entry(json_t *dose, struct issues *issues)
{
    check_complete(dose, issues);
    check_not_future(dose, issues);
}

/* An app exports a reminder as missed until it is answered, and a skipped one may yet be taken. */
static enum write_status reimport(const json_t *stored, const json_t *dose, bool patched)
{
    if (was(stored, "skipped") && is_taken(dose))
        return patched ? WRITE_CONFLICT : WRITE_UPDATED;
    if (was(dose, "missed") == was(stored, "missed"))
        return WRITE_CONFLICT;
    if (was(dose, "missed"))
        return WRITE_STALE;
    return patched ? WRITE_CONFLICT : WRITE_UPDATED;
}

static struct occurrence occurrence(const json_t *dose)
{
    return (struct occurrence){is_taken(dose), is_taken(dose) && json_has(dose, "scheduledFor"),
                               json_get_instant(dose, "scheduledFor", 0)};
}

static void warn(struct write *write, struct probing *probing)
{
    bool untimed = !json_has(write->entry, "takenAt") && !json_has(write->entry, "scheduledFor");
    if (write->status == WRITE_DUPLICATE && untimed &&
        probing_age(probing, write->record) > RETRY_MS)
        warnings_add(write, WARNING_IDENTITY_MAY_BE_REUSED, &write->record->id);
    if (warnings_is_change(write))
        probe_other_outcome(probing, write);
    if (!warnings_is_arrival(write))
        return;
    /* Each press of a pill button sends the same content, so without a time only a recent record
     * can be a retry. */
    int64_t window = probing_window(probing, write->record);
    if (!untimed)
        probe_same_content(probing, write, ANY_TIME_MS);
    else if (window)
        probe_same_content(probing, write, window < RETRY_MS ? window : RETRY_MS);
    probe_same_occurrence(probing, write, window);
}

const struct kind kind_intake = {
    .id = 2,
    .name = "intake",
    .plural = "intakes",
    .title = "Intake",
    .about = "A dose of a medication: taken, skipped or missed.",
    .content = content,
    .parent = &kind_medication,
    .sifted =
        FIELDS({"outcome", &field_choice, .choices = outcomes,
                .help = "Only these. A page may then be short or empty and still have a cursor."}),
    .check_single = check_single,
    .check_entry = check_entry,
    .check_patch = check_not_future,
    .check_complete = check_complete,
    .write_keywords = "{'if':" IS_TAKEN ",'else':{'required':['scheduledFor']}}",
    .entry_keywords = "{'if':" IS_TAKEN ",'then':{'required':['takenAt']}}",
    .source_field = "source",
    .fill_defaults = fill_defaults,
    .lacks_time = lacks_time,
    .reimport = reimport,
    .time_field = "takenAt",
    .listed_by = listed_by,
    .subject = FIELDS({"medicationId", &field_identity, .help = "Only doses of this medication.",
                       .described_as = &field_id}),
    .occurrence = occurrence,
    .warn = warn,
};
