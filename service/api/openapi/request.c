#include "api/openapi/operation.h"

#include "api/openapi/example.h"
#include "api/openapi/schema.h"
#include "call/dry_run.h"

#include <ctype.h>

struct shared_parameter {
    const char *component;
    const char *place;
    struct field field;
};

static const struct shared_parameter id = {
    "Id",
    "path",
    {"id", &field_text, .required = true, .about = "The id that the service gave it."}};

static const struct shared_parameter actor = {
    "Actor",
    "header",
    {"Semel-Actor", &field_key, .max = ACTOR_LIMIT,
     .about = "The actor, unless the token is bound to one."}};

static const struct shared_parameter replay_key = {
    "Key",
    "header",
    {"Idempotency-Key", &field_text,
     .about = "A replay key of 1 to 255 bytes, bare or quoted. "
              "A retry gets the first status and body."}};

static const struct shared_parameter if_match = {
    "IfMatch",
    "header",
    {"If-Match", &field_text,
     .about =
         "The ETag that was read, a list of them, or `*`. Unless one is current, it is a 412."}};

static const struct shared_parameter if_none_match = {
    "IfNoneMatch",
    "header",
    {"If-None-Match", &field_text,
     .about = "An ETag, a list of them, or `*`. "
              "If one is current, a read is a 304 and a change a 412."}};

static const struct shared_parameter dry_run = {
    "DryRun", "query", {DRY_RUN, &field_boolean, .about = "Answer, but write nothing."}};

static void add_parameter(json_t *list, json_t *components,
                          const struct shared_parameter *parameter)
{
    const struct field *field = &parameter->field;
    json_t *value =
        json_pack("{ss ss ss* so* so}", "name", field->name, "in", parameter->place, "description",
                  schema_about_field(field), "required", field->required ? json_true() : NULL,
                  "schema", schema_of_field(components, field, AS_REQUEST));
    if (parameter->component)
        value = component_of(components, "parameters", parameter->component, value);
    json_array_append_new(list, value);
}

/* Only {id} reaches a handler. */
static void add_segments(json_t *list, json_t *components, const char *path)
{
    while ((path = strchr(path, '{'))) {
        path++;
        auto_free char *name = memory_text(path, strcspn(path, "}"));
        const struct shared_parameter other = {
            NULL, "path", {name, &field_text, .required = true, .about = "Ignored."}};
        add_parameter(list, components, strcmp(name, id.field.name) ? &other : &id);
    }
}

static void add_query(json_t *list, json_t *components, const struct form *form)
{
    form_foreach(form, field) {
        auto_free char *name =
            memory_format("%c%s", toupper((unsigned char)*field->name), field->name + 1);
        if (strcmp(field->name, DRY_RUN) != 0)
            add_parameter(list, components, &(struct shared_parameter){name, "query", *field});
    }
}

static bool has_json_body(const struct route *route)
{
    return route->body == BODY_JSON || route->body == BODY_OPTIONAL_JSON;
}

json_t *operation_parameters(const struct operation *operation)
{
    const struct method *method = operation_method(operation);
    json_t *components = operation->components;
    json_auto_t *list = json_array();
    add_segments(list, components, operation->route->name);
    if (method ? !method->has_no_account : operation->route->names_actor)
        add_parameter(list, components, &actor);
    if (method && method_takes_replay_key(method))
        add_parameter(list, components, &replay_key);
    if (method && method->is_conditional && method->write)
        add_parameter(list, components, &if_match);
    if (method && method->is_conditional)
        add_parameter(list, components, &if_none_match);
    if (method && !has_json_body(operation->route))
        add_query(list, components, method->form);
    if (method && method->write)
        add_parameter(list, components, &dry_run);
    return json_array_size(list) ? json_incref(list) : NULL;
}

/* The door takes `op` off the body, so the method's own form lacks it. */
static json_t *describe_op(json_t *components, const struct method *method, json_t **example)
{
    auto_free char *op = memory_format("'%s'", operation_op(method));
    const struct field fields[] = {{"op", &field_text, .required = true, .constant = op}, {0}};
    struct form form = *method->form;
    memmove(form.groups + 1, form.groups, sizeof form.groups - sizeof(const struct field *));
    form.groups[0] = fields;
    form.about = method->route.summary;
    if (!*example)
        *example = example_of_form(&form, NULL, NULL);
    return schema_of_form(components, &form, AS_REQUEST);
}

static json_t *describe_ops(const struct operation *operation)
{
    json_t *example = NULL;
    json_t *calls = json_array();
    json_t *mapping = json_object();
    for (size_t i = 0; i < operation->method_count; i++) {
        json_t *call = describe_op(operation->components, operation->methods[i], &example);
        json_object_set(mapping, operation_op(operation->methods[i]),
                        json_object_get(call, "$ref"));
        json_array_append_new(calls, call);
    }
    json_t *schema = json_pack("{ss so s{ss so}}", "type", "object", "oneOf", calls,
                               "discriminator", "propertyName", "op", "mapping", mapping);
    return json_pack(
        "{so so*}", "schema",
        component_of(operation->components, "schemas", operation->route->request->name, schema),
        "example", example);
}

static json_t *describe_body(const struct operation *operation)
{
    const struct route *route = operation->route;
    if (route->media)
        return json_pack("{s{ss} ss*}", "schema", "type", "string", "example", route->example);
    if (operation->method_count > 1)
        return describe_ops(operation);
    const struct form *form = route->request ? route->request : operation_method(operation)->form;
    return json_pack("{so so*}", "schema", schema_of_form(operation->components, form, AS_REQUEST),
                     "example", example_of_form(form, NULL, route->example));
}

json_t *operation_request(const struct operation *operation)
{
    const struct route *route = operation->route;
    if (route->body == BODY_NONE)
        return NULL;
    return json_pack("{sb s{so}}", "required", route->body != BODY_OPTIONAL_JSON, "content",
                     route->media ? route->media : JSON_MEDIA, describe_body(operation));
}
