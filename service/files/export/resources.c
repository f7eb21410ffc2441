#include "files/export/resources.h"

#include "base/instant.h"
#include "base/text.h"
#include "files/export/codes.h"
#include "records/ledger/strength.h"

#include <ctype.h>
#include <stdio.h>

#define LOINC "http://loinc.org"
#define UCUM "http://unitsofmeasure.org"
#define CATEGORIES "http://terminology.hl7.org/CodeSystem/observation-category"
#define ABSENT_REASON "http://hl7.org/fhir/StructureDefinition/data-absent-reason"
#define OFFSET_LIMIT_MS (MINUTE_MS * 60 * 14) /* Of a dateTime. */

enum markup {
    PLAIN,
    MARKDOWN,
    XHTML,
};

/* Or else "2*500 mg, 1*250 mg" would be shown as 2500 and 1250. */
static bool means_something_in_markdown(const char *at)
{
    return strchr("\\*`~", *at) || (*at == ']' && at[1] && strchr("(:", at[1])) ||
           (*at == '<' && (isalpha((unsigned char)at[1]) || (at[1] && strchr("/!?", at[1]))));
}

/* The text is followed by a NUL. FHIR's strings have no controls but tabs and line ends. */
static void add_text(struct buffer *out, struct bytes text, enum markup markup)
{
    for (const char *at = text.data; at && *at; at++) {
        if (markup == MARKDOWN && means_something_in_markdown(at))
            buffer_char(out, '\\');
        if (markup == XHTML && strchr("<>&", *at))
            buffer_format(out, "&#%d;", *at);
        else if ((unsigned char)*at < ' ' && !strchr("\t\r\n", *at))
            buffer_text(out, "\ufffd");
        else
            buffer_char(out, *at);
    }
}

/* NULL for blank text, which FHIR does not allow. */
static json_t *string_of(struct bytes text, enum markup markup)
{
    auto_buffer string = {0};
    add_text(&string, text, markup);
    return text_trim(text).size ? json_from_bytes(buffer_bytes(&string)) : NULL;
}

static json_t *member_of(const json_t *shown, const char *name)
{
    return string_of(json_get_bytes(shown, name), PLAIN);
}

static json_t *date_time(const char *prefix, int64_t instant, int64_t offset_ms)
{
    auto_buffer text = {0};
    buffer_text(&text, prefix);
    local_time_write(&text, instant, llabs(offset_ms) > OFFSET_LIMIT_MS ? 0 : offset_ms);
    return json_from_bytes(buffer_bytes(&text));
}

/* Takes the reference to the text, which may be NULL. */
static void add_note(json_t *resource, json_t *text)
{
    if (!text)
        return;
    if (!json_has(resource, "note"))
        json_object_set_new(resource, "note", json_array());
    json_array_append_new(json_object_get(resource, "note"), json_pack("{so}", "text", text));
}

struct record_uri resource_uri(const struct uuid *id)
{
    struct record_uri uri;
    snprintf(uri.text, sizeof uri.text, "urn:uuid:%s", uuid_format(id).text);
    return uri;
}

/* A server that has loaded an earlier bundle keeps its Medication as it was, so each later strength
 * needs an id of its own: a UUID of version 8. */
struct uuid resource_medication_id(const struct record *medication, const json_t *strength)
{
    if (strength_equal(strength, strength_first(medication)))
        return medication->id;
    auto_buffer name = {0};
    buffer_add(&name, BYTES_OF(medication->id));
    buffer_add(&name, json_text(strength));
    struct digest hash = crypto_sha256(buffer_bytes(&name));
    struct uuid id;
    memcpy(&id, &hash, sizeof id);
    id.bytes[6] = (id.bytes[6] & 0x0f) | 0x80;
    id.bytes[8] = (id.bytes[8] & 0x3f) | 0x80;
    return id;
}

static json_t *resource_new(const char *type, const struct uuid *id, const char *status)
{
    return json_pack("{ss s[{ss ss}] ss}", "resourceType", type, "identifier", "system",
                     RESOURCE_IDENTIFIER_SYSTEM, "value", resource_uri(id).text, "status", status);
}

json_t *resource_subject(const char *patient_id, const char *tenant, const char *actor)
{
    if (patient_id)
        return json_pack("{ss+}", "reference", "Patient/", patient_id);
    auto_buffer system = {0};
    buffer_text(&system, "https://semel.example/actors/");
    for (const unsigned char *at = (const unsigned char *)tenant; *at; at++)
        buffer_format(&system, isalnum(*at) || strchr("-_", *at) ? "%c" : "%%%02X", *at);
    return json_pack("{ss s{ss ss}}", "type", "Patient", "identifier", "system", system.data,
                     "value", actor);
}

/* Its dose is free text, for which only the narrative has room. */
json_t *resource_of_medication(const struct record *medication, const json_t *strength)
{
    struct uuid id = resource_medication_id(medication, strength);
    json_t *resource =
        resource_new("Medication", &id, record_is_deleted(medication) ? "inactive" : "active");
    struct bytes name = record_name(medication);
    struct bytes dose = json_text(strength);
    if (name.data)
        json_object_set_new(resource, "code", json_pack("{so}", "text", string_of(name, PLAIN)));
    if (!text_trim(dose).size)
        return resource;
    auto_buffer narrative = {0};
    buffer_text(&narrative, "<div xmlns=\"http://www.w3.org/1999/xhtml\">");
    add_text(&narrative, name, XHTML);
    buffer_text(&narrative, ", ");
    add_text(&narrative, dose, XHTML);
    buffer_text(&narrative, "</div>");
    json_object_set_new(resource, "text",
                        json_pack("{ss ss}", "status", "additional", "div", narrative.data));
    return resource;
}

static json_t *quantity_of(const json_t *shown, const char *value, const char *ucum)
{
    return json_pack("{sO* so* ss* ss*}", "value", json_object_get(shown, value), "unit",
                     member_of(shown, "unit"), "system", ucum ? UCUM : NULL, "code", ucum);
}

/* A dosage must have a dose (the rule mad-1), so one in words alone says that its number is not
 * known. */
static void add_dosage(json_t *resource, const json_t *shown)
{
    json_auto_t *words = member_of(shown, "doseTaken");
    bool has_amount = json_has(shown, "amount");
    if (!words && !has_amount)
        return;
    json_t *dose = quantity_of(shown, "amount", codes_dose_unit(json_get_bytes(shown, "unit")));
    if (!has_amount)
        json_object_set_new(dose, "extension",
                            json_pack("[{ss ss}]", "url", ABSENT_REASON, "valueCode", "unknown"));
    json_object_set_new(resource, "dosage", json_pack("{sO* so}", "text", words, "dose", dose));
}

static void add_event(json_t *resource, const struct exported *event, json_t *subject)
{
    json_object_set(resource, "subject", subject);
    json_object_set_new(resource, "effectiveDateTime",
                        date_time("", event->time, event->offset_ms));
    add_note(resource, string_of(json_get_bytes(event->shown, "note"), MARKDOWN));
}

json_t *resource_of_intake(const struct exported *intake, json_t *subject)
{
    const json_t *shown = intake->shown;
    const char *outcome = json_get_text(shown, "outcome");
    bool is_taken = !outcome || !strcmp(outcome, "taken");
    json_t *resource = resource_new("MedicationAdministration", &intake->record->id,
                                    is_taken ? "completed" : "not-done");
    if (!is_taken)
        json_object_set_new(resource, "statusReason", json_pack("[{ss}]", "text", outcome));
    if (intake->medication) {
        struct uuid id = resource_medication_id(intake->medication, intake->strength);
        json_object_set_new(resource, "medicationReference",
                            json_pack("{ss so*}", "reference", resource_uri(&id).text, "display",
                                      string_of(record_name(intake->medication), PLAIN)));
    } else {
        json_object_set_new(resource, "medicationCodeableConcept",
                            json_pack("{ss}", "text", "Unknown medication"));
    }
    add_event(resource, intake, subject);
    if (is_taken && json_has(shown, "scheduledFor"))
        add_note(resource, date_time("Scheduled for ", json_get_instant(shown, "scheduledFor", 0),
                                     intake->offset_ms));
    add_dosage(resource, shown);
    return resource;
}

json_t *resource_of_measurement(const struct exported *measurement, json_t *subject)
{
    const json_t *shown = measurement->shown;
    json_t *resource = resource_new("Observation", &measurement->record->id, "final");
    json_t *code = json_pack("{so}", "text", member_of(shown, "type"));
    struct vital_sign sign = {0};
    if (codes_vital_sign(json_get_bytes(shown, "type"), json_get_bytes(shown, "unit"), &sign)) {
        json_object_set_new(resource, "category",
                            json_pack("[{s[{ss ss ss}]}]", "coding", "system", CATEGORIES, "code",
                                      "vital-signs", "display", "Vital Signs"));
        json_object_set_new(code, "coding",
                            json_pack("[{ss ss ss}]", "system", LOINC, "code", sign.loinc,
                                      "display", sign.display));
    }
    json_object_set_new(resource, "code", code);
    add_event(resource, measurement, subject);
    json_object_set_new(resource, "valueQuantity", quantity_of(shown, "value", sign.ucum));
    return resource;
}

static json_t *component_of(const json_t *observation)
{
    return json_pack("{sO sO}", "code", json_object_get(observation, "code"), "valueQuantity",
                     json_object_get(observation, "valueQuantity"));
}

json_t *resource_of_blood_pressure(json_t *systolic, const json_t *diastolic)
{
    json_t *panel = json_deep_copy(systolic);
    json_array_extend(json_object_get(panel, "identifier"),
                      json_object_get(diastolic, "identifier"));
    json_object_set_new(
        panel, "code",
        json_pack("{s[{ss ss ss}] ss}", "coding", "system", LOINC, "code", "85354-9", "display",
                  "Blood pressure panel with all children optional", "text", "Blood pressure"));
    json_object_del(panel, "valueQuantity");
    json_t *note = json_array_get(json_object_get(diastolic, "note"), 0);
    if (!json_equal(note, json_array_get(json_object_get(systolic, "note"), 0)))
        add_note(panel, json_incref(json_object_get(note, "text")));
    json_object_set_new(panel, "component",
                        json_pack("[oo]", component_of(systolic), component_of(diastolic)));
    return panel;
}
