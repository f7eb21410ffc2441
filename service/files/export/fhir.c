#include "files/export/fhir.h"

#include "base/collections.h"
#include "files/export/pressures.h"
#include "files/export/resources.h"

#include <search.h>

struct bundle {
    json_t *subject;
    bool has_entries;
    void *medications; /* The ids of those that it has. */
    struct pressures pressures;
};

/* A conditional create. Where the server has the identifier already, it points the references to
 * `fullUrl` at its own copy. Takes the reference to the resource. */
static void write_entry(struct bundle *bundle, struct buffer *out, json_t *resource)
{
    const char *uri =
        json_get_text(json_array_get(json_object_get(resource, "identifier"), 0), "value");
    json_auto_t *entry =
        json_pack("{ss so s{ss ss ss+}}", "fullUrl", uri, "resource", resource, "request", "method",
                  "POST", "url", json_get_text(resource, "resourceType"), "ifNoneExist",
                  "identifier=" RESOURCE_IDENTIFIER_SYSTEM "|", uri);
    /* FHIR allows no empty list. */
    buffer_text(out, bundle->has_entries ? ",\n" : ",\"entry\":[\n");
    bundle->has_entries = true;
    json_write(out, entry);
}

/* A resource may be in a transaction only once. */
static void require_medication(struct bundle *bundle, struct buffer *out,
                               const struct record *medication, const json_t *strength)
{
    if (!medication)
        return;
    struct uuid id = resource_medication_id(medication, strength);
    if (tree_find(&bundle->medications, &id, uuid_compare))
        return;
    tree_add(&bundle->medications, memcpy(memory_new(sizeof id), &id, sizeof id), uuid_compare);
    write_entry(bundle, out, resource_of_medication(medication, strength));
}

static void write_medication(const struct exported *medication, struct buffer *out, void *bundle)
{
    require_medication(bundle, out, medication->record,
                       json_object_get(medication->record->content, STRENGTH_FIELD));
}

static void write_intake(const struct exported *intake, struct buffer *out, void *context)
{
    struct bundle *bundle = context;
    require_medication(bundle, out, intake->medication, intake->strength);
    write_entry(bundle, out, resource_of_intake(intake, bundle->subject));
}

static void write_pressures(struct bundle *bundle, struct buffer *out)
{
    json_auto_t *resources = pressures_release(&bundle->pressures);
    for (size_t i = 0; i < json_array_size(resources); i++)
        write_entry(bundle, out, json_incref(json_array_get(resources, i)));
}

static void write_measurement(const struct exported *measurement, struct buffer *out, void *context)
{
    struct bundle *bundle = context;
    if (bundle->pressures.readings && bundle->pressures.time != measurement->time)
        write_pressures(bundle, out);
    json_auto_t *observation = resource_of_measurement(measurement, bundle->subject);
    if (!pressures_hold(&bundle->pressures, measurement, observation))
        write_entry(bundle, out, json_incref(observation));
}

void fhir_export(struct export *export, const struct kind *kind, json_t *subject)
{
    struct bytes chosen = json_get_bytes(export->args, "medicationId");
    struct bundle bundle = {.subject = subject};
    auto_buffer text = {0};
    buffer_text(&text, "{\"resourceType\":\"Bundle\",\"type\":\"transaction\"");
    spool_write(export->out, buffer_bytes(&text));
    if (kind != &kind_measurement && !chosen.data)
        walk_records(export, &kind_medication, NULL, write_medication, &bundle);
    if (kind != &kind_measurement)
        walk_records(export, &kind_intake, export->args, write_intake, &bundle);
    if (kind != &kind_intake && !chosen.data)
        walk_records(export, &kind_measurement, export->args, write_measurement, &bundle);
    buffer_truncate(&text, 0);
    const struct record *without_doses =
        chosen.data && !bundle.has_entries
            ? ledger_fetch_record(export->ledger, &kind_medication, chosen)
            : NULL;
    if (without_doses)
        write_medication(&(struct exported){without_doses}, &text, &bundle);
    write_pressures(&bundle, &text);
    buffer_text(&text, bundle.has_entries ? "\n]}\n" : "}\n");
    spool_write(export->out, buffer_bytes(&text));
    tdestroy(bundle.medications, free);
}
