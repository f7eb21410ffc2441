#include "files/export/fhir.h"

#include "base/collections.h"
#include "files/export/resources.h"

#include <search.h>

struct bundle {
    json_t *subject;
    bool has_entries;
    bool has_live_medications; /* All of the account's. */
    void *other_medications;   /* The ids of those that a dose has brought in. */
};

/* A conditional create. Where the server has the identifier already, it points the references to
 * `fullUrl` at its own copy. Takes the reference to the resource. */
static void write_entry(struct bundle *bundle, struct buffer *out, const struct record *record,
                        json_t *resource)
{
    struct record_uri uri = resource_uri(record);
    json_auto_t *entry =
        json_pack("{ss so s{ss ss ss+}}", "fullUrl", uri.text, "resource", resource, "request",
                  "method", "POST", "url", json_get_text(resource, "resourceType"), "ifNoneExist",
                  "identifier=" RESOURCE_IDENTIFIER_SYSTEM "|", uri.text);
    /* FHIR allows no empty list. */
    buffer_text(out, bundle->has_entries ? ",\n" : ",\"entry\":[\n");
    bundle->has_entries = true;
    json_write(out, entry);
}

static void write_medication(const struct exported *medication, struct buffer *out, void *bundle)
{
    write_entry(bundle, out, medication->record, resource_of_medication(medication->record));
}

/* A resource may be in a transaction only once. */
static void require_medication(struct bundle *bundle, struct buffer *out,
                               const struct record *medication)
{
    if (!medication || (bundle->has_live_medications && !record_is_deleted(medication)) ||
        tree_find(&bundle->other_medications, &medication->id, uuid_compare))
        return;
    struct uuid *id = memory_new(sizeof *id);
    *id = medication->id;
    tree_add(&bundle->other_medications, id, uuid_compare);
    write_entry(bundle, out, medication, resource_of_medication(medication));
}

static void write_intake(const struct exported *intake, struct buffer *out, void *context)
{
    struct bundle *bundle = context;
    require_medication(bundle, out, intake->medication);
    write_entry(bundle, out, intake->record, resource_of_intake(intake, bundle->subject));
}

static void write_measurement(const struct exported *measurement, struct buffer *out, void *context)
{
    struct bundle *bundle = context;
    write_entry(bundle, out, measurement->record,
                resource_of_measurement(measurement, bundle->subject));
}

void fhir_export(struct export *export, const struct kind *kind, json_t *subject)
{
    struct bytes chosen = json_get_bytes(export->args, "medicationId");
    struct bundle bundle = {.subject = subject, .has_live_medications = !chosen.data};
    auto_buffer start = {0};
    buffer_text(&start, "{\"resourceType\":\"Bundle\",\"type\":\"transaction\"");
    if (chosen.data)
        require_medication(&bundle, &start,
                           ledger_fetch_record(export->ledger, &kind_medication, chosen));
    spool_write(export->out, buffer_bytes(&start));
    if (kind != &kind_measurement && !chosen.data)
        walk_records(export, &kind_medication, NULL, write_medication, &bundle);
    if (kind != &kind_measurement)
        walk_records(export, &kind_intake, export->args, write_intake, &bundle);
    if (kind != &kind_intake && !chosen.data)
        walk_records(export, &kind_measurement, export->args, write_measurement, &bundle);
    spool_write(export->out, bytes_from(bundle.has_entries ? "\n]}\n" : "}\n"));
    tdestroy(bundle.other_medications, free);
}
