#include "api/openapi/errors.h"

#include "api/openapi/schema.h"
#include "api/openapi/text.h"
#include "call/route.h"
#include "records/answers.h"

static void describe_code(json_t *schema)
{
    json_t *codes = json_array();
    auto_buffer table = {0};
    buffer_text(&table, "| Code | Status | Retryable | Meaning |\n| --- | --- | --- | --- |");
    for (const struct problem *const *each = problem_list; *each; each++) {
        const struct problem *problem = *each;
        json_array_append_new(codes, json_string(problem->code));
        buffer_format(&table, "\n| %s | %d | %s | `%s` |", problem->code, problem->status,
                      problem->retryable ? "yes" : "no", problem->message);
    }
    json_object_set_new(schema, "description", json_string(table.data));
    json_object_set_new(schema, "enum", codes);
}

static const struct field_type field_code = {"string", .describe = describe_code};

static const struct field meta_fields[] = {
    {"errorCode", &field_code, .required = true},
    {"retryable", &field_boolean, .required = true},
    {"requestId", &field_text, .required = true},
    {0},
};

static const struct form meta = {{meta_fields}};

static const struct field error_fields[] = {
    {"data", &field_any, .required = true, .keywords = "{'type':'null'}"},
    {"error", &field_text, .required = true, .about = "A sentence for a person."},
    {"details", &field_object, .form = &answers_details},
    {"meta", &field_object, .required = true, .form = &meta},
    {0},
};

static const struct form error = {{error_fields}, .name = "Error"};

json_t *errors_schema(json_t *components)
{
    answers_derive();
    return schema_of_form(components, &error, AS_ANSWER);
}

json_t *errors_example(const struct problem *problem)
{
    const char *details =
        "{'issues':[{'path':'externalId','code':'unstable_external_id',"
        "'shape':'blank','message':'This cannot be an identity: its shape is blank.'}]}";
    return json_pack("{sn ss so* s{ss sb ss}}", "data", "error", problem->message, "details",
                     problem == &problem_validation_failed ? openapi_literal(details) : NULL,
                     "meta", "errorCode", problem->code, "retryable", problem->retryable,
                     "requestId", "2zh_oIILULJJHcXc");
}

static json_t *response_of(json_t *components, const char *about, const struct problem *example)
{
    json_t *retry_after =
        component_of(components, "headers", "Retry-After",
                     json_pack("{ss s{ss}}", "description",
                               "Seconds. Present whenever `meta.retryable` is true.", "schema",
                               "type", "integer"));
    return json_pack("{ss s{so} s{s{so so}}}", "description", about, "headers", "Retry-After",
                     retry_after, "content", JSON_MEDIA, "schema", errors_schema(components),
                     "example", errors_example(example));
}

json_t *errors_refused(json_t *components)
{
    const char *about = "The request was refused. `meta.errorCode` says why, and `meta.retryable` "
                        "whether to send it again.";
    return component_of(components, "responses", "Refused",
                        response_of(components, about, &problem_validation_failed));
}

json_t *errors_fault(json_t *components)
{
    const char *about = "503 unavailable: the outcome is unknown, so send the request again. "
                        "503 database_rolled_back: the same, once the operator has recovered. "
                        "500 unseal_failed: stored data would not open.";
    return component_of(components, "responses", "Fault",
                        response_of(components, about, &problem_unavailable));
}
