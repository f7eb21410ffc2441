#include "files/import/mapping.h"

#include "base/form.h"
#include "base/text.h"
#include "files/import/cells.h"

enum {
    HEADER_LIMIT = 200
};

static const char *const outcomes[] = {"taken", "skipped", "missed", NULL};

static const struct form measurement_form = {
    {FIELDS({"type", &field_label, .required = true, .max = IDENTIFIER_LIMIT},
            {"unit", &field_label, .required = true, .max = IDENTIFIER_LIMIT})}};

static const struct form words_form = {
    {FIELDS({"taken", &field_texts, .max = MAPPED_COLUMNS_LIMIT},
            {"skipped", &field_texts, .max = MAPPED_COLUMNS_LIMIT},
            {"missed", &field_texts, .max = MAPPED_COLUMNS_LIMIT})}};

json_t *mapping_choices(void)
{
    json_t *choices = json_array();
    for (const struct mapped_field *field = mapped_fields; field->name; field++)
        json_array_append_new(choices, json_string(field->name));
    return choices;
}

static json_t *words_of(const json_t *target)
{
    json_t *words = json_object();
    for (const char *const *outcome = outcomes; *outcome; outcome++) {
        const json_t *list = json_object_get(target, *outcome);
        for (size_t i = 0; i < json_array_size(list); i++) {
            auto_free char *word = cell_keyword(json_text(json_array_get(list, i)));
            json_object_set_new_nocheck(words, word, json_string(*outcome));
        }
    }
    return words;
}

static bool read_target(json_t *target, struct mapped *out)
{
    auto_issues own = {0};
    out->role = ROLE_COUNT;
    if (json_has(target, "type")) {
        if (!form_check(&measurement_form, target, &own))
            return false;
        out->value = (struct value_column){.type = json_get_text(target, "type"),
                                           .unit = json_get_text(target, "unit"),
                                           .keeps_zero = true};
        return true;
    }
    if (json_object_size(target)) {
        out->role = ROLE_STATUS;
        out->words = form_check(&words_form, target, &own) ? words_of(target) : NULL;
        return out->words;
    }
    for (const struct mapped_field *field = mapped_fields; field->name; field++) {
        if (json_text_is(target, field->name)) {
            out->role = field->role;
            return true;
        }
    }
    return false;
}

static bool clashes(const struct mapping *mapping, const struct mapped *last)
{
    for (const struct mapped *other = mapping->columns; other < last; other++)
        if ((last->role != ROLE_COUNT && other->role == last->role) ||
            mapped_is(other, bytes_from(last->header), SIZE_MAX - 1))
            return true;
    return false;
}

static void blame(json_t *issue, const char *header)
{
    json_object_set_new(issue, "column", json_string(header));
    json_object_set_new(issue, "choices", mapping_choices());
}

bool mapping_read(struct bytes text, struct mapping *out, struct issues *issues)
{
    if (!text.data)
        return true;
    out->source = json_read(text, NULL, NULL);
    if (!json_is_object(out->source) || json_object_size(out->source) > MAPPED_COLUMNS_LIMIT) {
        issues_add(issues, "mapping", "invalid_type",
                   "Must be a JSON object of at most %d headers, such as {\"Given\": \"taken\"}.",
                   MAPPED_COLUMNS_LIMIT);
        return false;
    }
    const char *header;
    json_t *target;
    json_object_foreach(out->source, header, target) {
        struct mapped *mapped = &out->columns[out->count++];
        mapped->header = memory_text(header, strlen(header));
        if (!read_target(target, mapped))
            blame(issues_add(issues, "mapping", "invalid_choice",
                             "Map the column to a field, to {\"type\": …, \"unit\": …}, or to the "
                             "words of each outcome, as in {\"taken\": […], \"missed\": […]}."),
                  header);
        else if (clashes(out, mapped))
            blame(issues_add(issues, "mapping", "conflicting_fields",
                             "The column, or its field, is in the mapping twice."),
                  header);
        out->has_values |= mapped->value.type != NULL;
    }
    return !issues_count(issues);
}

void mapping_free(struct mapping *mapping)
{
    for (size_t i = 0; i < mapping->count; i++) {
        free(mapping->columns[i].header);
        json_decref(mapping->columns[i].words);
    }
    json_decref(mapping->source);
}

/* Signs count, since `Fat (%)` and `Fat` may be two columns. */
bool mapped_is(const struct mapped *mapped, struct bytes header, size_t column)
{
    if (*mapped->header == '#' && strtoull(mapped->header + 1, NULL, 10) == column + 1)
        return true;
    if (header.size > HEADER_LIMIT)
        return false;
    auto_free char *own = text_fold(bytes_from(mapped->header));
    auto_free char *other = text_fold(text_trim(header));
    return *own && !strcmp(own, other);
}

json_t *mapping_name(struct bytes header, size_t column)
{
    header = text_trim(header);
    return header.size && header.size <= HEADER_LIMIT && !text_has_control(header)
               ? json_from_bytes(header)
               : json_sprintf("#%zu", column + 1);
}
