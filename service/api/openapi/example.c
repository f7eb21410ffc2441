#include "api/openapi/example.h"

#include "api/openapi/text.h"

static json_t *example_of_field(const struct field *field, const struct form *preferred)
{
    const struct field_type *type = field->type;
    if (field->example || field->constant)
        return openapi_literal(field->example ? field->example : field->constant);
    if (field->fallback)
        return openapi_literal(field->fallback);
    if (field->choices)
        return json_string(field->choices[0]);
    if (type == &field_object && field->form)
        return example_of_form(field->form, preferred, NULL);
    if (type == &field_entries && field->form)
        return json_pack("[o]", example_of_form(field->form, preferred, NULL));
    if (type == &field_integer)
        return json_integer(field->min);
    return type == &field_boolean ? json_false() : openapi_literal(type->example);
}

static const struct form *chosen(const struct form *form, const struct form *preferred)
{
    if (!form->variants)
        return form;
    for (const struct form *const *variant = form->variants; *variant; variant++)
        if (preferred && chosen(*variant, preferred) == preferred)
            return preferred;
    return form->variants[0] ? chosen(form->variants[0], preferred) : form;
}

static void apply_changes(json_t *example, json_t *changes)
{
    const char *name;
    json_t *value;
    json_object_foreach(changes, name, value) {
        json_t *member = json_object_get(example, name);
        if (json_is_null(value))
            json_object_del(example, name);
        else if (json_is_object(value) && json_is_object(member))
            apply_changes(member, value);
        else
            json_object_set(example, name, value);
    }
}

json_t *example_of_form(const struct form *form, const struct form *preferred, const char *changes)
{
    const struct form *variant = chosen(form, preferred);
    json_auto_t *example = json_object();
    form_foreach(variant, field) {
        if (!field->example && (!field->required || variant->partial))
            continue;
        json_t *value = example_of_field(field, preferred);
        if (!value)
            return NULL;
        json_object_set_new(example, field->name, value);
    }
    json_auto_t *changed = openapi_literal(changes);
    apply_changes(example, changed);
    return json_incref(example);
}
