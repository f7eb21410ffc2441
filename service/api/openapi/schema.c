#include "api/openapi/schema.h"

#include "api/openapi/text.h"

#include <inttypes.h>

json_t *component_of(json_t *components, const char *section, const char *name, json_t *value)
{
    json_t *named = json_object_get(components, section);
    const json_t *known = json_object_get(named, name);
    if (known && !json_equal(known, value))
        return value;
    json_object_set_new(named, name, value);
    return json_pack("{so}", "$ref", json_sprintf("#/components/%s/%s", section, name));
}

static json_t *named_if(json_t *components, const char *name, json_t *schema)
{
    return name ? component_of(components, "schemas", name, schema) : schema;
}

static void add_keywords(json_t *schema, const char *keywords)
{
    if (keywords)
        json_object_update_new(schema, openapi_literal(keywords));
}

/* Changes no meaning. Redocly wants a name to be defined in the very schema that requires it, and
 * takes a schema with properties to be closed unless it says otherwise. */
static void spell_out(json_t *schema)
{
    size_t index;
    const char *keyword;
    json_t *item;
    json_array_foreach(schema, index, item)
        spell_out(item);
    json_object_foreach(schema, keyword, item)
        spell_out(item);
    json_array_foreach(json_object_get(schema, "required"), index, item) {
        json_object_update_missing_new(schema, json_pack("{s{}}", "properties"));
        json_object_update_missing_new(json_object_get(schema, "properties"),
                                       json_pack("{s{}}", json_string_value(item)));
    }
    if (json_object_get(schema, "properties"))
        json_object_update_missing_new(schema, json_pack("{sb}", "additionalProperties", true));
}

/* Apart, so that no condition replaces a keyword of another. Takes the reference. */
static void add_condition(json_t *schema, json_t *condition)
{
    spell_out(condition);
    if (condition && !json_object_get(schema, "allOf"))
        json_object_set_new(schema, "allOf", json_array());
    json_array_append_new(json_object_get(schema, "allOf"), condition);
}

static json_t *type_schema(json_t *components, const struct field_type *type)
{
    json_t *schema = json_pack("{ss* ss* ss*}", "type", type->schema_type, "description",
                               type->about, "pattern", type->pattern);
    add_keywords(schema, type->keywords);
    if (type->describe)
        type->describe(schema);
    return named_if(components, type->name, schema);
}

/* JSON Schema counts characters, and the server bytes. So a text may have as many characters as
 * would fit if each were as wide as its widest. */
static json_t *byte_limit(json_t *components, int64_t bytes)
{
    static const char *const widths[] = {
        "^[\\u0001-\\u007f]*$",
        "^[\\u0001-\\u07ff]*$",
        "^[\\u0001-\\ud7ff\\ue000-\\uffff]*$",
        "^[^\\u0000" PATTERN_SURROGATES "]*$",
    };
    json_t *cases = json_array();
    for (size_t i = 0; i < COUNT(widths); i++)
        json_array_append_new(cases, json_pack("{ss sI}", "pattern", widths[i], "maxLength",
                                               (json_int_t)(bytes / (int64_t)(i + 1))));
    auto_free char *name = memory_format("Within%" PRId64 "Bytes", bytes);
    auto_free char *about = memory_format(
        "At most %" PRId64 " bytes of UTF-8, without NUL. A schema cannot count bytes, so this one "
        "takes every character to be as wide as the widest. The server counts exactly.",
        bytes);
    return named_if(components, name, json_pack("{ss so}", "description", about, "anyOf", cases));
}

static void add_bound(json_t *schema, const char *keyword, int64_t bound)
{
    if (bound)
        json_object_set_new(schema, keyword, json_integer(bound));
}

static void limit_text(json_t *components, json_t *schema, const struct field *field,
                       const struct field_type *type, enum direction direction)
{
    int64_t bytes = field->max ? field->max : type->max;
    add_bound(schema, "minLength", field->min);
    if (!type->name || bytes != IDENTIFIER_LIMIT)
        add_bound(schema, "maxLength", bytes);
    if (bytes && direction == AS_REQUEST)
        add_condition(schema, byte_limit(components, bytes));
}

static json_t *collection_schema(json_t *components, const struct field *field,
                                 enum direction direction)
{
    bool is_map = field->type == &field_entry_map;
    const struct field_type *type = field->described_as ? field->described_as : &field_text;
    json_t *each = field->form ? schema_of_form(components, field->form, direction)
                               : type_schema(components, type);
    json_t *schema = json_pack("{ss so}", "type", field->type->schema_type,
                               is_map ? "additionalProperties" : "items", each);
    add_bound(schema, is_map ? "maxProperties" : "maxItems", field->max);
    return schema;
}

static json_t *scalar_schema(json_t *components, const struct field *field,
                             enum direction direction)
{
    const struct field_type *type = field->described_as ? field->described_as : field->type;
    json_t *schema = type_schema(components, type);
    if (type != &field_integer)
        limit_text(components, schema, field, type, direction);
    else if (field->max)
        json_object_update_new(schema, json_pack("{sI sI}", "minimum", (json_int_t)field->min,
                                                 "maximum", (json_int_t)field->max));
    if (direction == AS_REQUEST)
        add_keywords(schema, type->narrowing);
    if (field->choices)
        json_object_set_new(schema, "enum", json_array());
    for (const char *const *choice = field->choices; choice && *choice; choice++)
        json_array_append_new(json_object_get(schema, "enum"), json_string(*choice));
    if (field->constant)
        json_object_set_new(schema, "const", openapi_literal(field->constant));
    return schema;
}

json_t *schema_of_field(json_t *components, const struct field *field, enum direction direction)
{
    const struct field_type *type = field->type;
    json_t *schema;
    if (type == &field_object)
        schema = schema_of_form(components, field->form, direction);
    else if (type == &field_texts || type == &field_entries || type == &field_entry_map)
        schema = collection_schema(components, field, direction);
    else
        schema = scalar_schema(components, field, direction);
    add_keywords(schema, field->keywords);
    if (field->fallback && direction == AS_REQUEST)
        json_object_set_new(schema, "default", openapi_literal(field->fallback));
    return schema;
}

const char *schema_about_field(const struct field *field)
{
    return field->about ? field->about : field->help;
}

static json_t *member_schema(json_t *components, const struct form *form, const struct field *field,
                             enum direction direction)
{
    json_t *schema = schema_of_field(components, field, direction);
    /* A patch that leaves a field out leaves it alone. */
    if (form->partial)
        json_object_del(schema, "default");
    if (form->partial && !field->required)
        schema = json_pack("{s[o{ss}]}", "anyOf", schema, "type", "null");
    if (schema_about_field(field))
        json_object_set_new(schema, "description", json_string(schema_about_field(field)));
    return schema;
}

static json_t *object_schema(json_t *components, const struct form *form, enum direction direction)
{
    json_auto_t *required = json_array();
    json_auto_t *properties = json_object();
    form_foreach(form, field) {
        json_object_set_new(properties, field->name,
                            member_schema(components, form, field, direction));
        if (field->required && !form->partial)
            json_array_append_new(required, json_string(field->name));
    }
    json_t *schema = json_pack("{ss ss* sO* sO* so*}", "type", "object", "description", form->about,
                               "required", json_array_size(required) ? required : NULL,
                               "properties", json_object_size(properties) ? properties : NULL,
                               "additionalProperties", form->is_open ? NULL : json_false());
    for (size_t i = 0; i < COUNT(form->keywords); i++)
        add_condition(schema, openapi_literal(form->keywords[i]));
    return schema;
}

static json_t *variants_schema(json_t *components, const struct form *form,
                               enum direction direction)
{
    json_t *variants = json_array();
    for (const struct form *const *variant = form->variants; *variant; variant++)
        json_array_append_new(variants, schema_of_form(components, *variant, direction));
    return json_pack("{ss* so}", "description", form->about, "anyOf", variants);
}

json_t *schema_of_form(json_t *components, const struct form *form, enum direction direction)
{
    json_t *schema = named_if(components, form->name,
                              form->variants ? variants_schema(components, form, direction)
                                             : object_schema(components, form, direction));
    for (size_t i = 0; i < COUNT(form->narrowing); i++)
        add_condition(schema, openapi_literal(form->narrowing[i]));
    return schema;
}
