#include "api/openapi/document.h"

#include "api/methods/table.h"
#include "api/openapi/operation.h"
#include "api/openapi/text.h"

#include <ctype.h>

static const char about[] =
    "Makes retries safe. A 2xx answer is sent only after PostgreSQL has committed. A JSON route "
    "reads JSON whatever the Content-Type, and refuses unknown fields. A body that fits its schema "
    "passes validation, apart from what a schema cannot say: its size (4 MiB by default), its "
    "depth (64 levels), and rules that the descriptions state.";

static const struct {
    const char *name;
    const char *about;
} topics[TOPIC_COUNT] = {
    [TOPIC_CLAIMS] = {"Replay keys", "One caller does the work, and later ones get its result."},
    [TOPIC_RECORDS] = {"Records",
                       "Medications, doses and measurements, each written exactly once."},
    [TOPIC_MOVING_DATA] = {"Moving data", "Import, backup, restore and erasure."},
    [TOPIC_ACCESS] = {"Access", "Tokens."},
    [TOPIC_JMAP] = {"JMAP", "The same methods over RFC 8620."},
    [TOPIC_MCP] = {"MCP", "Tools for models."},
    [TOPIC_OPERATIONS] = {"Operations", "For whoever runs the service."},
};

static json_t *describe_access(const struct operation *operation)
{
    const struct route *route = operation->route;
    const struct method *method = operation_method(operation);
    auto_buffer text = {0};
    if (route->about)
        buffer_format(&text, "%s ", route->about);
    if (route->open)
        buffer_text(&text, "Needs no token.");
    else if (method && !method->scope)
        buffer_text(&text, "Needs a token, but no scope.");
    else if (method && method->other_scope)
        buffer_format(&text, "Scope: `%s` or `%s`.", scope_name(method->scope),
                      scope_name(method->other_scope));
    else if (method)
        buffer_format(&text, "Scope: `%s`.", scope_name(method->scope));
    else
        buffer_text(&text, "Each call needs its own scope.");
    return json_string(text.data);
}

static json_t *describe_route(json_t *components, const struct route *route)
{
    auto_buffer methods = {0};
    struct operation operation = {components, route};
    for (const struct method *method = method_table(); method->name; method++) {
        if (!method->route.name || strcmp(method->route.name, route->name) != 0)
            continue;
        buffer_add(&methods, (struct bytes){(const char *)&method, sizeof(const struct method *)});
        operation.method_count++;
    }
    operation.methods = (const struct method **)methods.data;
    const struct method *own = route->method;
    if (route->door && own) {
        operation.methods = &own;
        operation.method_count = 1;
    }

    /* One after another, since the order decides who gets a component's name. */
    json_t *parameters = operation_parameters(&operation);
    json_t *request = operation_request(&operation);
    json_t *responses = operation_responses(&operation);
    return json_pack("{ss s[s] ss so so* so* so* so}", "operationId", route->operation_id, "tags",
                     topics[route->topic].name, "summary", route->summary, "description",
                     describe_access(&operation), "security", route->open ? json_array() : NULL,
                     "parameters", parameters, "requestBody", request, "responses", responses);
}

static void add_route(json_t *paths, json_t *components, const struct route *route)
{
    const char *path = strchr(route->name, '/');
    auto_free char *verb = memory_text(route->name, strcspn(route->name, " "));
    for (char *at = verb; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!json_object_get(paths, path))
        json_object_set_new(paths, path, json_object());
    json_object_set_new(json_object_get(paths, path), verb, describe_route(components, route));
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* By name, so that a new route moves none of them. */
static json_t *sorted(json_t *section)
{
    auto_free const char **names = memory_zeroed(json_object_size(section) + 1, sizeof *names);
    size_t count = 0;
    for (void *at = json_object_iter(section); at; at = json_object_iter_next(section, at))
        names[count++] = json_object_iter_key(at);
    qsort(names, count, sizeof *names, compare_names);
    json_t *result = json_object();
    for (size_t i = 0; i < count; i++)
        json_copy_member(result, section, names[i]);
    return result;
}

char *openapi_text(const struct route *routes)
{
    json_t *components =
        openapi_literal("{'securitySchemes':{'token':{'type':'http','scheme':'bearer'}},"
                        "'parameters':{},'headers':{},'responses':{},'schemas':{}}");
    json_t *tags = json_array();
    json_t *paths = json_object();
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        json_array_append_new(tags, json_pack("{ss ss}", "name", topics[topic].name, "description",
                                              topics[topic].about));
        for (const struct route *route = routes; route->name; route++)
            if (route->topic == topic)
                add_route(paths, components, route);
    }
    for (void *at = json_object_iter(components); at; at = json_object_iter_next(components, at))
        json_object_iter_set_new(components, at, sorted(json_object_iter_value(at)));

    json_t *info = json_pack("{ss ss ss s{ss ss}}", "title", "Semel", "version", SEMEL_VERSION,
                             "description", about, "license", "name", "MIT", "identifier", "MIT");
    json_auto_t *document = json_pack("{ss so s[{ss}] s[{s[]}] so so so}", "openapi", "3.1.0",
                                      "info", info, "servers", "url", "/", "security", "token",
                                      "tags", tags, "paths", paths, "components", components);
    struct buffer text = {0};
    openapi_print(&text, document);
    return text.data;
}
