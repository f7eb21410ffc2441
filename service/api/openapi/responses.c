#include "api/openapi/operation.h"

#include "api/openapi/errors.h"
#include "api/openapi/example.h"
#include "api/openapi/schema.h"
#include "api/openapi/text.h"
#include "records/answers.h"

/* Borrowed, and made if need be. */
static json_t *member_of(json_t *object, const char *name)
{
    if (!json_object_get(object, name))
        json_object_set_new(object, name, json_object());
    return json_object_get(object, name);
}

static void add_header(json_t *components, json_t *response, const char *name, const char *about,
                       const char *schema)
{
    json_t *header = json_pack("{ss so}", "description", about, "schema", openapi_literal(schema));
    json_object_set_new(member_of(response, "headers"), name,
                        component_of(components, "headers", name, header));
}

static void add_etag(json_t *components, json_t *response)
{
    add_header(components, response, "ETag", "The record's version, in quotes.",
               "{'type':'string'}");
}

/* Lets the holder's schema of that name fit one more thing. Takes the reference. */
static void widen(json_t *holder, const char *name, json_t *schema)
{
    json_auto_t *added = schema;
    json_t *known = json_object_get(holder, name);
    if (!json_is_object(known)) {
        json_object_set(holder, name, added);
        return;
    }
    json_t *cases = json_object_get(known, "anyOf");
    json_auto_t *all = cases ? json_incref(cases) : json_pack("[O]", known);
    for (size_t i = 0; i < json_array_size(all); i++)
        if (json_equal(json_array_get(all, i), added))
            return;
    json_array_append(all, added);
    json_object_set_new(holder, name, json_pack("{sO}", "anyOf", all));
}

/* Borrows the `properties` of the body's envelope, in which null holds the place of `data`. */
static json_t *envelope_of(json_t *body)
{
    if (!json_object_get(body, "schema"))
        json_object_set_new(body, "schema",
                            openapi_literal("{'type':'object','required':['data','error'],"
                                            "'properties':{'data':null,'error':{'type':'null'}},"
                                            "'additionalProperties':false}"));
    return json_object_get(json_object_get(body, "schema"), "properties");
}

/* Returns an example of the body, or NULL. */
static json_t *describe_body(json_t *components, json_t *body, const struct answer_form *answer,
                             const struct kind *kind)
{
    if (answer->problem) {
        widen(body, "schema", errors_schema(components));
        return errors_example(answer->problem);
    }
    if (!answer->form) {
        widen(body, "schema", json_pack("{ss}", "type", "string"));
        return json_string(answer->example);
    }
    json_t *holder = answer->media ? body : envelope_of(body);
    const char *name = answer->media ? "schema" : "data";
    widen(holder, name, schema_of_form(components, answer->form, AS_ANSWER));
    if (answer->may_be_null)
        widen(holder, name, json_pack("{ss}", "type", "null"));
    json_t *example =
        example_of_form(answer->form, kind ? &answers_of(kind)->record : NULL, answer->example);
    return answer->media ? example : json_pack("{so sn}", "data", example, "error");
}

/* Where a route has several methods, each has an item in a list. */
static void add_about(json_t *response, const char *op, const char *about)
{
    const char *before = json_get_text(response, "description");
    auto_buffer text = {0};
    if (before)
        buffer_format(&text, "%s\n", before);
    if (op)
        buffer_format(&text, "- %s: ", op);
    buffer_text(&text, about);
    json_object_set_new(response, "description", json_string(text.data));
}

static void add_answer(const struct operation *operation, json_t *responses,
                       const struct method *method, const struct answer_form *answer)
{
    json_t *components = operation->components;
    auto_free char *status = memory_format("%d", answer->status);
    json_t *response = member_of(responses, status);
    if (answer->about)
        add_about(response, method && operation->method_count > 1 ? operation_op(method) : NULL,
                  answer->about);
    if (answer->has_version)
        add_etag(components, response);
    if (answer->may_be_replay || (method && method_takes_replay_key(method)))
        add_header(components, response, "Idempotent-Replayed", "Present on a replay.",
                   "{'const':'true'}");
    if (!answer->form && !answer->media && !answer->problem)
        return;
    json_t *body =
        member_of(member_of(response, "content"), answer->media ? answer->media : JSON_MEDIA);
    json_auto_t *example = describe_body(components, body, answer, method ? method->kind : NULL);
    if (!json_object_get(body, "example"))
        json_object_set(body, "example", example);
}

static json_t *not_modified(json_t *components)
{
    json_t *response =
        json_pack("{ss}", "description", "The version that If-None-Match names is current.");
    add_etag(components, response);
    return component_of(components, "responses", "NotModified", response);
}

json_t *operation_responses(const struct operation *operation)
{
    json_t *responses = json_object();
    for (const struct answer_form *answer = operation->route->answers; answer && answer->status;
         answer++)
        add_answer(operation, responses, NULL, answer);
    for (size_t i = 0; i < operation->method_count; i++) {
        const struct method *method = operation->methods[i];
        for (const struct answer_form *answer = method->answers; answer->status; answer++)
            add_answer(operation, responses, method, answer);
        if (method->is_conditional && method->read)
            json_object_set_new(responses, "304", not_modified(operation->components));
    }
    json_object_set_new(responses, "4XX", errors_refused(operation->components));
    json_object_set_new(responses, "5XX", errors_fault(operation->components));
    return responses;
}
