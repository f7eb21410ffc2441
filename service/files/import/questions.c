#include "files/import/questions.h"

#include "call/dry_run.h"
#include "files/import/mapping.h"

#define CHOICES(...) &field_choice, .choices = ((const char *const[]){__VA_ARGS__, NULL})

static const struct field parameters[] = {
    {"format", &field_choice, .choices = layout_names, .about = "When the header is not enough."},
    {"timeZone", &field_label, .max = IDENTIFIER_LIMIT,
     .about = "UTC or Area/City, for times without an offset."},
    {"dateOrder", CHOICES("dmy", "mdy"), .about = "For dates that read both ways."},
    {"measurements", &field_boolean, .about = "Take the measurements in a file of doses too."},
    {"weightUnit", CHOICES("kg", "lb", "st"), .about = "For weights that have no unit."},
    {"lengthUnit", CHOICES("cm", "in"), .about = "For openScale's girths and skin folds."},
    {"compositionUnit", CHOICES("percent", "weight"),
     .about = "How openScale was set to show fat, water, muscle and protein. Percent, unless "
              "a value is over 100."},
    {"unit", &field_label, .max = IDENTIFIER_LIMIT,
     .about = "For the one other type of measurement that has no unit."},
    {DRY_RUN, &field_boolean}, /* Part of the fingerprint of answers that are kept. */
    {"replace", &field_boolean, .about = "Let the file win over stored content."},
    {"mapping", &field_text, .max = MAPPING_LIMIT,
     .about = "What columns mean, as a JSON object: for each header a field, such as taken or "
              "ignore, or the type and unit of a measurement."},
    {"person", &field_label, .max = IDENTIFIER_LIMIT,
     .about = "Whose rows to take, from a table of several people."},
    {0},
};

const struct form import_form = {{parameters}};

void question_complete(json_t *issue, int64_t line)
{
    if (line)
        json_object_set_new(issue, "line", json_integer(line));
    const struct field *parameter = form_find(&import_form, json_get_text(issue, "path"));
    if (!parameter || !parameter->choices)
        return;
    json_t *choices = json_array();
    for (const char *const *choice = parameter->choices; *choice; choice++)
        json_array_append_new(choices, json_string(*choice));
    json_object_set_new(issue, "choices", choices);
}
