#include "api/jmap/forms.h"

static const struct field get_fields[] = {
    {"ids", &field_texts, .max = BATCH_LIMIT},
    {"properties", &field_texts, .max = BATCH_LIMIT},
    {0},
};

static const struct field changes_fields[] = {
    {"sinceState", &field_text, .required = true, .max = IDENTIFIER_LIMIT},
    {"maxChanges", &field_integer, .min = 1, .max = SAFE_INTEGER_MAX},
    {0},
};

const struct field jmap_query_fields[] = {
    {"sort", &field_entries, .max = BATCH_LIMIT},
    {"position", &field_integer, .min = -SAFE_INTEGER_MAX, .max = SAFE_INTEGER_MAX},
    {"anchor", &field_text, .max = IDENTIFIER_LIMIT},
    {"anchorOffset", &field_integer, .min = -SAFE_INTEGER_MAX, .max = SAFE_INTEGER_MAX},
    {"limit", &field_integer, .max = SAFE_INTEGER_MAX},
    {"calculateTotal", &field_boolean},
    {0},
};

/* A comparator may have further members, and a collation has no bearing on times. */
void jmap_check_sort(json_t *args, struct issues *issues)
{
    size_t index;
    const json_t *comparator;
    json_array_foreach(json_object_get(args, "sort"), index, comparator) {
        const json_t *ascending = json_object_get(comparator, "isAscending");
        if (!json_get_text(comparator, "property") ||
            (ascending && !json_is_null(ascending) && !json_is_boolean(ascending))) {
            issues_add(issues, "sort", "invalid_type",
                       "Each comparator has a property, and its isAscending is true or false.");
            return;
        }
    }
}

const struct form jmap_get_form = {{get_fields}};
const struct form jmap_changes_form = {{changes_fields}};
const struct form jmap_history_form = {
    {FIELDS({"id", &field_text, .required = true, .max = IDENTIFIER_LIMIT})}};

const struct field jmap_set_fields[] = {
    {"destroy", &field_texts, .max = BATCH_LIMIT},
    {"ifInState", &field_text, .max = IDENTIFIER_LIMIT},
    {0},
};

void jmap_check_set_size(json_t *args, struct issues *issues)
{
    if (json_object_size(json_object_get(args, "create")) +
            json_object_size(json_object_get(args, "update")) +
            json_array_size(json_object_get(args, "destroy")) >
        BATCH_LIMIT)
        issues_add(issues, "create", "too_long", "At most %d records can be set at once.",
                   BATCH_LIMIT);
}
