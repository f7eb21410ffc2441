#include "files/import/exported.h"

static const struct form origin_form = {
    {FIELDS({"recordId", LABEL_FIELD}, {"medicationId", LABEL_FIELD}, {"source", LABEL_FIELD},
            {"revision", &field_integer, .max = SAFE_INTEGER_MAX})}};

static void set_text(json_t *object, const char *name, struct bytes text)
{
    if (text.size)
        json_object_set_new_nocheck(object, name, json_from_bytes(text));
}

static void set_id(json_t *object, const char *name, struct bytes text)
{
    struct uuid id;
    if (uuid_read(text, &id))
        json_object_set_new_nocheck(object, name, record_id_json(&id));
}

/* A restored id may fail the guard, and so does a long number that a spreadsheet has rounded. The
 * record's id then serves. */
static void settle_identity(const struct cells *cells, struct item *item)
{
    static const char *const fields[] = {"externalId", "idempotencyKey"};
    bool has_record = json_has(item->origin, "recordId");
    for (size_t i = 0; has_record && i < COUNT(fields); i++)
        if (json_has(item->entry, fields[i]) &&
            guard_classify(json_get_bytes(item->entry, fields[i])) != SHAPE_STABLE)
            json_object_del(item->entry, fields[i]);
    struct bytes source = cells->of[ROLE_SOURCE];
    if (json_has(item->entry, "externalId") || json_has(item->entry, "idempotencyKey"))
        set_text(item->origin, "source", source.size ? source : bytes_from(DEFAULT_SOURCE));
    else if (has_record)
        set_text(item->entry, "externalId", json_get_bytes(item->origin, "recordId"));
}

void exported_read(const struct cells *cells, struct item *item)
{
    const struct bytes *of = cells->of;
    json_t *origin = item->origin = json_object();
    set_id(origin, "recordId", of[ROLE_RECORD_ID]);
    set_id(origin, "medicationId", of[ROLE_MEDICATION_ID]);
    set_text(item->entry, "idempotencyKey", of[ROLE_IDEMPOTENCY_KEY]);
    settle_identity(cells, item);
    double revision;
    if (cell_read_number(of[ROLE_REVISION], 0, &revision, &(unsigned){0}) == NUMBER_OK)
        json_object_set_new_nocheck(origin, "revision", json_real(revision));
    else
        set_text(origin, "revision", of[ROLE_REVISION]);
    form_check(&origin_form, origin, &item->issues);

    set_text(item->entry, "utcOffset", of[ROLE_UTC_OFFSET]);
    set_text(item->entry, "timeZone", of[ROLE_TIME_ZONE]);
    json_auto_t *metadata =
        of[ROLE_METADATA].size ? json_read(of[ROLE_METADATA], NULL, NULL) : NULL;
    if (json_is_object(metadata))
        json_object_set_new_nocheck(item->entry, "metadata", json_verbatim(of[ROLE_METADATA]));
    else if (of[ROLE_METADATA].size)
        issues_add(&item->issues, "metadata", "invalid_type", "Must be a JSON object.");
}

void exported_prepare(struct ledger *ledger, const struct item *item)
{
    json_copy_member(item->entry, item->origin, "source");
    json_copy_member(item->entry, item->origin, "revision");
    ledger_want_id(ledger, json_get_bytes(item->origin, "recordId"));
}

struct record *exported_record(struct ledger *ledger, const struct item *item)
{
    return ledger_record(ledger, item->kind, json_get_bytes(item->origin, "recordId"));
}
