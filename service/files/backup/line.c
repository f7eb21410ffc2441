#include "files/backup/line.h"

#include "records/forms.h"
#include "records/ledger/dismissals.h"
#include "records/ledger/history.h"
#include "records/ledger/merge.h"
#include "records/ledger/strength.h"

static const struct form strength_form = {
    {FIELDS({STRENGTH_FIELD, &field_text, .max = IDENTIFIER_LIMIT},
            {"until", &field_instant, .required = true}, {"wiped", &field_boolean})}};

static const struct form version_form = {
    {FIELDS({"version", &field_integer, .required = true, .min = 1, .max = SAFE_INTEGER_MAX},
            {"action", &field_choice, .required = true, .choices = action_names},
            {"at", &field_instant, .required = true}, {"by", &field_key, .max = IDENTIFIER_LIMIT},
            {"byName", &field_text, .max = IDENTIFIER_LIMIT},
            {"record", &field_entry_map, .max = INT32_MAX})}};

static const struct form link_form = {
    {FIELDS({"id", &field_key, .required = true, .max = IDENTIFIER_LIMIT},
            {"version", &field_integer, .required = true, .min = 1, .max = SAFE_INTEGER_MAX},
            {"deleted", &field_boolean})}};

static const struct field line_fields[] = {
    {"kind", &field_key, .required = true, .max = IDENTIFIER_LIMIT},
    {"id", &field_key, .required = true, .max = IDENTIFIER_LIMIT},
    {"revision", &field_integer, .required = true, .max = SAFE_INTEGER_MAX},
    {"version", &field_integer, .required = true, .min = 1, .max = SAFE_INTEGER_MAX},
    {"createdAt", &field_instant, .required = true},
    {"updatedAt", &field_instant, .required = true},
    {"source", &field_key, .required = true, .max = IDENTIFIER_LIMIT},
    {"identities", &field_entries, .required = true, .max = INT32_MAX},
    {"shown", &field_integer, .max = INT32_MAX},
    {"deleted", &field_boolean},
    {"content", &field_entry_map, .max = INT32_MAX},
    {"accepted", &field_entry_map, .max = INT32_MAX},
    {"patched", &field_boolean},
    {"names", &field_texts, .max = INT32_MAX},
    {"createdBy", &field_key, .max = IDENTIFIER_LIMIT},
    {"extras", &field_entry_map, .max = INT32_MAX},
    {"edited", &field_integer, .min = 1, .max = SAFE_INTEGER_MAX},
    {"mergedInto", &field_key, .max = IDENTIFIER_LIMIT},
    {"hidden", &field_entry_map, .max = INT32_MAX},
    {"links", &field_entries, .max = INT32_MAX},
    {"home", &field_key, .max = IDENTIFIER_LIMIT},
    {"imported", &field_entry_map, .max = INT32_MAX},
    {"unmergedFrom", &field_texts, .max = UNMERGED_FROM_LIMIT},
    {"action", &field_choice, .choices = action_names},
    {"updatedBy", &field_key, .max = IDENTIFIER_LIMIT},
    {"updatedByName", &field_text, .max = IDENTIFIER_LIMIT},
    {"strength", &field_text, .max = IDENTIFIER_LIMIT},
    {"strengths", &field_entries, .max = STRENGTHS_LIMIT},
    {"history", &field_entries, .max = HISTORY_LIMIT - 1},
    {"dismissals", &field_texts, .max = DISMISSALS_LIMIT},
    {0},
};
static const struct form line_form = {{line_fields}};

static bool has_sound_content(struct record *record)
{
    const struct kind_forms *forms = forms_of(record->kind);
    json_t *said = record_content(record);
    auto_issues issues = {0};
    if (record->extras && !form_check(&(struct form){{forms->extras}}, record->extras, &issues))
        return false;
    if (!said)
        return true;
    if (!form_check(&forms->complete, said, &issues) ||
        !form_check(&(struct form){{record->kind->content}, .partial = true}, record->accepted,
                    &issues))
        return false;
    record_set_content(record, json_incref(said));
    return true;
}

static bool has_sound_merges(const struct record *record)
{
    auto_issues issues = {0};
    for (size_t i = 0; i < json_array_size(record->links); i++)
        form_check(&link_form, json_array_get(record->links, i), &issues);
    return !issues_count(&issues) && record->edited <= record->version &&
           (record->is_merged ? record_is_deleted(record) : !record_is_hidden(record)) &&
           (!record->home || record->kind->parent);
}

static bool has_sound_strengths(struct record *record)
{
    auto_issues issues = {0};
    int64_t last = INT64_MIN;
    size_t index;
    json_t *strength;
    json_array_foreach(record->strengths, index, strength) {
        if (!form_check(&strength_form, strength, &issues) ||
            json_get_instant(strength, "until", 0) <= last)
            return false;
        last = json_get_instant(strength, "until", 0);
    }
    return (!record->strengths || (record->kind->reference && index)) &&
           (!record->strength || record->kind->parent);
}

static bool has_sound_history(const struct record *record, const json_t *history)
{
    auto_issues issues = {0};
    int64_t later = record->version;
    size_t index;
    json_t *version;
    json_array_foreach(history, index, version) {
        if (!form_check(&version_form, version, &issues) ||
            json_get_integer(version, "version", 0) >= later)
            return false;
        later = json_get_integer(version, "version", 0);
    }
    return true;
}

struct record *line_read_record(json_t *line)
{
    auto_issues issues = {0};
    struct uuid id;
    if (!form_check(&line_form, line, &issues) || !uuid_read(json_get_bytes(line, "id"), &id))
        return NULL;
    struct record *record =
        record_from_stored(kind_by_name(json_get_text(line, "kind")), &id, line);
    if (record && has_sound_content(record) && has_sound_merges(record) &&
        has_sound_strengths(record) && has_sound_history(record, json_object_get(line, "history")))
        return record;
    record_free(record);
    return NULL;
}
