#include "records/kind.h"

#include "base/instant.h"
#include "identity/guard.h"

enum {
    NOTE_LIMIT = 8192
};

#define LABEL &field_label, .max = IDENTIFIER_LIMIT

static const struct field medication_content[] = {
    {"name", LABEL, .required = true},
    {"dose", &field_text, .max = IDENTIFIER_LIMIT},
    {0},
};

static const char *const outcomes[] = {"taken", "skipped", "missed", NULL};

static const struct field intake_content[] = {
    {"medicationId", &field_identity, .help = "The id of the medication, from list_medications."},
    {"outcome", &field_choice, .choices = outcomes, .help = "Defaults to taken."},
    {"takenAt", &field_instant, .help = "When it was taken, with an offset. Defaults to now."},
    {"scheduledFor", &field_instant, .help = "When it was due. Required if skipped or missed."},
    {"amount", &field_amount, .help = "How much, counted in the unit."},
    {"unit", LABEL, .help = "Such as mg or tablet."},
    {"doseTaken", &field_text, .max = IDENTIFIER_LIMIT, .help = "The dose in words."},
    {"note", &field_text, .max = NOTE_LIMIT},
    {0},
};

static const struct field measurement_content[] = {
    {"type", LABEL, .required = true, .help = "What was measured, such as weight."},
    {"value", &field_number, .required = true},
    {"unit", LABEL, .required = true, .help = "Such as kg."},
    {"measuredAt", &field_instant, .required = true, .help = "When, with an offset."},
    {"note", &field_text, .max = NOTE_LIMIT},
    {0},
};

static const struct field identities[] = {
    {"externalId", &field_identity},
    {"idempotencyKey", &field_identity},
    {0},
};

static const struct field revising[] = {
    {"revision", &field_integer, .max = SAFE_INTEGER_MAX},
    {"ifVersion", &field_integer, .min = 1, .max = SAFE_INTEGER_MAX},
    {0},
};

static const struct field source[] = {{"source", LABEL}, {0}};
static const struct field external_source[] = {{"externalSource", LABEL}, {0}};

static const struct field reference_members[] = {
    {"externalSource", LABEL},
    {"externalId", &field_identity, .required = true},
    {"name", LABEL},
    {0},
};
static const struct form reference_form = {{reference_members}};

static const struct field by_reference[] = {
    {"medication", &field_object, .form = &reference_form,
     .help = "The medication by the id that another app gave it."},
    {0},
};

static const struct field by_name[] = {
    {"medicationName", LABEL, .help = "The medication's name, if its id is not at hand."},
    {0},
};

static const char *const kind_names[] = {"medication", "intake", "measurement", NULL};

static const struct field deleted_kind[] = {
    {"kind", &field_choice, .required = true, .choices = kind_names},
    {"type", LABEL},
    {0},
};

static const struct field agent_key[] = {
    {"idempotencyKey", &field_identity, .required = true,
     .help = "Names this one event. Build it from the facts, such as "
             "metformin-2026-03-01-morning, so that a retry arrives at the same key. Use the same "
             "key for every retry, and never for another event."},
    {0},
};

static const struct field agent_confirmation[] = {
    {"confirmAdditionalDose", &field_boolean,
     .help = "Set only after the user has confirmed that this is a further dose, apart from the "
             "nearby ones that an earlier answer listed."},
    {0},
};

static bool has(const json_t *object, const char *name)
{
    return json_object_get(object, name) != NULL;
}

bool intake_is_taken(const json_t *content)
{
    return !has(content, "outcome") || json_text_is(json_object_get(content, "outcome"), "taken");
}

void intake_check_not_future(const json_t *content, struct issues *issues)
{
    if (json_get_instant(content, "takenAt", 0) > instant_now() + DAY_MS)
        issues_add(issues, "takenAt", "in_future", "Lies more than a day ahead. Check the clock.");
}

static void check_identity(json_t *object, struct issues *issues)
{
    if (!has(object, "externalId") && !has(object, "idempotencyKey"))
        issues_add(
            issues, "externalId", "identity_required",
            "Send an externalId or an idempotencyKey, so that a retry cannot add a second record.");
}

static void check_dose(json_t *dose, struct issues *issues)
{
    int references =
        has(dose, "medicationId") + has(dose, "medication") + has(dose, "medicationName");
    if (references != 1)
        issues_add(issues, "medicationId", references ? "conflicting_fields" : "required",
                   "Name the medication in exactly one way.");
    const json_t *outcome = json_object_get(dose, "outcome");
    if ((json_text_is(outcome, "skipped") || json_text_is(outcome, "missed")) &&
        !has(dose, "scheduledFor"))
        issues_add(issues, "scheduledFor", "required",
                   "A skipped or missed dose needs its scheduled time.");
}

static void check_timed_dose(json_t *dose, struct issues *issues)
{
    check_dose(dose, issues);
    if (intake_is_taken(dose) && !has(dose, "takenAt"))
        issues_add(issues, "takenAt", "required",
                   "This taken dose needs the time when it was taken.");
}

static void check_agent_dose(json_t *dose, struct issues *issues)
{
    check_dose(dose, issues);
    intake_check_not_future(dose, issues);
}

static void check_intake(json_t *dose, struct issues *issues)
{
    check_identity(dose, issues);
    check_agent_dose(dose, issues);
}

static void check_import_row(json_t *dose, struct issues *issues)
{
    check_timed_dose(dose, issues);
    intake_check_not_future(dose, issues);
}

static void check_intake_entry(json_t *dose, struct issues *issues)
{
    check_identity(dose, issues);
    check_import_row(dose, issues);
}

/* A source under the wrong name would delete some other identity and report success. */
static void check_deletion(json_t *deletion, struct issues *issues)
{
    check_identity(deletion, issues);
    const struct kind *kind = kind_by_name(json_get_text(deletion, "kind"));
    if (!kind)
        return;
    const char *other = kind == &kind_medication ? "source" : "externalSource";
    if (has(deletion, other))
        issues_add(issues, other, "unknown_field", "A %s names its source by %s.", kind->name,
                   kind->source_field);
    if (!kind->identity_field && has(deletion, "type"))
        issues_add(issues, "type", "unknown_field", "Only a measurement has a type.");
    if (kind->identity_field && has(deletion, "externalId") && !has(deletion, kind->identity_field))
        issues_add(issues, kind->identity_field, "required", "It is part of the identity.");
}

const struct form medication_form = {{medication_content, external_source, identities, revising},
                                     check_identity};
const struct form measurement_form = {{measurement_content, source, identities, revising},
                                      check_identity};
const struct form intake_form = {{intake_content, by_reference, source, identities, revising},
                                 check_intake};
const struct form intake_entry_form = {{intake_content, by_reference, source, identities, revising},
                                       check_intake_entry};
const struct form bridge_form = {
    {intake_content, by_reference, by_name, source, identities, revising}, check_intake};
const struct form import_row_form = {{intake_content, by_name, identities}, check_import_row};
const struct form import_cells_form = {{intake_content, by_name, identities}};
const struct form deletion_form = {{deleted_kind, source, external_source, identities},
                                   check_deletion};
const struct form agent_dose_form = {
    {agent_key, by_name, intake_content, by_reference, agent_confirmation}, check_agent_dose};
const struct form agent_measurement_form = {{agent_key, measurement_content}};

const struct form medication_patch_form = {{medication_content}, .partial = true};
const struct form intake_patch_form = {{intake_content}, .partial = true};
const struct form measurement_patch_form = {{measurement_content}, .partial = true};

const struct kind kind_medication = {
    .id = 1,
    .name = "medication",
    .source_field = "externalSource",
    .time_field = "createdAt",
    .content = medication_content,
    .patch = &medication_patch_form,
    .complete = &(const struct form){{medication_content}},
};

const struct kind kind_intake = {
    .id = 2,
    .name = "intake",
    .source_field = "source",
    .time_field = "takenAt",
    .content = intake_content,
    .patch = &intake_patch_form,
    .complete = &(const struct form){{intake_content}, check_timed_dose},
};

const struct kind kind_measurement = {
    .id = 3,
    .name = "measurement",
    .source_field = "source",
    .time_field = "measuredAt",
    .identity_field = "type",
    .content = measurement_content,
    .patch = &measurement_patch_form,
    .complete = &(const struct form){{measurement_content}},
};

static const struct kind *const kinds[] = {&kind_medication, &kind_intake, &kind_measurement};

const struct kind *kind_by_id(int64_t id)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (kinds[i]->id == id)
            return kinds[i];
    return NULL;
}

const struct kind *kind_by_name(const char *name)
{
    for (size_t i = 0; name && i < COUNT(kinds); i++)
        if (!strcmp(kinds[i]->name, name))
            return kinds[i];
    return NULL;
}
