#include "files/export/export.h"

#include "base/instant.h"
#include "call/guard.h"
#include "call/stream.h"
#include "files/export/csv.h"
#include "files/export/fhir.h"
#include "files/export/resources.h"
#include "records/ledger/merge.h"

#define FHIR_ID_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.-"

static json_t *read_bound(const struct field *field, json_t *value, struct issues *issues)
{
    struct bound bound;
    if (walk_read_bound(json_text(value), &bound))
        return bound.is_date ? json_incref(value) : json_instant(bound.ms);
    if (instant_parse(json_text(value), &bound.ms) == INSTANT_NO_OFFSET)
        return field_instant.read(field, value, issues);
    issues_add(issues, field->name, "invalid_time",
               "Must be a date, such as 2026-03-01, or an RFC 3339 time with an offset.");
    return NULL;
}

static const struct field_type field_bound = {
    "string", read_bound, .keywords = "{'anyOf':[{'format':'date'},{'format':'date-time'}]}",
    .example = "'2026-03-01'"};

static const struct field parameters[] = {
    {"format", &field_choice, .choices = (const char *const[]){"csv", "fhir", NULL},
     .about = "A sheet, or a FHIR R4 transaction.", .fallback = "'csv'"},
    {"kind", &field_choice, .choices = (const char *const[]){"intakes", "measurements", NULL},
     .about = "Without it, a sheet has the intakes and a transaction has both."},
    {"from", &field_bound,
     .about = "Only from this time, or from this day on each record's own clock."},
    {"to", &field_bound, .about = "Only before this time, or before this day: June ends at 07-01."},
    {"medicationId", &field_identity, .about = "Only doses of this medication.",
     .described_as = &field_id},
    {"timeZone", LABEL_FIELD, .example = "'Europe/Berlin'",
     .about = "UTC or Area/City, for records that have no local time of their own."},
    {"patient", &field_label, .max = 64, .example = "'123'",
     .keywords = "{'pattern':'^[A-Za-z0-9.-]+$'}",
     .about = "For FHIR: the id of the Patient on the server that will load it."},
    {0},
};

static bool is_given(const json_t *args, const char *name, const char *value)
{
    return json_text_is(json_object_get(args, name), value);
}

static void check_parameters(json_t *args, struct issues *issues)
{
    const char *patient = json_get_text(args, "patient");
    if (patient && patient[strspn(patient, FHIR_ID_CHARACTERS)])
        issues_add(issues, "patient", "invalid_text",
                   "Must be the id alone: letters, digits, dots and hyphens.");
    if (patient && !is_given(args, "format", "fhir"))
        issues_add(issues, "patient", "conflicting_fields", "Only the format fhir has a patient.");
    if (json_has(args, "medicationId") && is_given(args, "kind", kind_measurement.plural))
        issues_add(issues, "medicationId", "conflicting_fields",
                   "Measurements belong to no medication.");
    struct bound from;
    struct bound to;
    if (walk_read_bound(json_get_bytes(args, "from"), &from) &&
        walk_read_bound(json_get_bytes(args, "to"), &to) &&
        from.ms > to.ms + (from.is_date == to.is_date ? 0 : DAY_MS))
        issues_add(issues, "to", "out_of_range", "Must not lie before from.");
    else if (json_get_bytes(args, "to").size == strlen("2026-03-01") &&
             json_equal(json_object_get(args, "from"), json_object_get(args, "to")))
        issues_add(issues, "to", "out_of_range",
                   "Is the first day that is left out. For one day, give the day after from.");
}

const struct form export_form = {{parameters}, {check_parameters}};

/* An empty file for a mistyped id, or a merged one, would tell its reader that no dose was taken.
 */
static bool choose_medication(struct call *call, struct ledger *ledger)
{
    struct bytes id = json_get_bytes(call->args, "medicationId");
    if (!id.data)
        return true;
    struct record *named = ledger_fetch_record(ledger, &kind_medication, id);
    if (named)
        json_object_set_new(call->args, "medicationId",
                            record_id_json(&merge_survivor(ledger, named)->id));
    else
        outcome_explain(&call->outcome, &problem_medication_not_found,
                        "The account has no such medication.");
    return named != NULL;
}

static bool choose_zone(struct call *call, struct export *export)
{
    const char *name = json_get_text(call->args, "timeZone");
    export->zone = zone_chosen(name);
    if (name && !export->zone)
        outcome_refuse_field(&call->outcome, "timeZone", "unknown_time_zone", ZONE_ADVICE);
    return !name || export->zone;
}

static void answer_fhir(struct call *call, struct export *export, const struct kind *kind)
{
    json_auto_t *subject = resource_subject(json_get_text(call->args, "patient"),
                                            call->exchange->principal.tenant, call_actor(call));
    fhir_export(export, kind, subject);
    stream_answer(call, export->out, EXPORT_FHIR_MEDIA, "semel.fhir.json");
}

static void answer_csv(struct call *call, struct export *export, const struct kind *kind)
{
    csv_export(export, kind ? kind : &kind_intake);
    stream_answer(call, export->out, EXPORT_CSV_MEDIA "; charset=utf-8",
                  kind == &kind_measurement ? "semel-measurements.csv" : "semel-intakes.csv");
}

void export_records(struct call *call, struct ledger *ledger)
{
    const json_t *args = call->args;
    struct export export = {ledger, .args = args};
    const struct kind *kind = is_given(args, "kind", kind_intake.plural)        ? &kind_intake
                              : is_given(args, "kind", kind_measurement.plural) ? &kind_measurement
                                                                                : NULL;
    if (choose_zone(call, &export) && choose_medication(call, ledger)) {
        audit_event(&call->exchange->audit, "export");
        export.out = stream_open(call);
        if (is_given(args, "format", "fhir"))
            answer_fhir(call, &export, kind);
        else
            answer_csv(call, &export, kind);
    }
}
