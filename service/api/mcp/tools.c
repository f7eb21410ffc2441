#include "api/mcp/tools.h"

#include "api/mcp/agent.h"
#include "api/methods/table.h"
#include "records/answers.h"
#include "records/forms.h"
#include "workers/cost.h"

#include <pthread.h>

#define CHOOSING_A_KEY                                                                           \
    "idempotencyKey names the real-world event, not this call. Build it from the facts (what, "  \
    "which day, which occasion), never at random, and send the very same key when you retry or " \
    "are unsure whether a call went through. Never use a key again for another event."

enum {
    SMALL_DATA = 8 << 10, /* Twice this is an answer for which there is always room. */
};

static const struct field agent_key[] = {
    {"idempotencyKey", &field_identity, .required = true,
     .help = "Names this one event. Build it from the facts, such as "
             "metformin-2026-03-01-morning, so that a retry arrives at the same key. Use the same "
             "key for every retry, and never for another event."},
    {0},
};

static const struct field agent_confirmation[] = {
    {"confirmAdditionalDose", &field_boolean,
     .help = "Set only after the user has confirmed that this is a further dose, apart from the "
             "nearby ones that an earlier answer listed."},
    {0},
};

static const struct field measurement_confirmation[] = {
    {"confirmAdditionalMeasurement", &field_boolean,
     .help = "Set only after the user has confirmed that they measured again, apart from the "
             "nearby measurements that an earlier answer listed."},
    {0},
};

static struct form dose_form;
static struct form measurement_form;

static const struct field logged_fields[] = {
    {"status", &field_choice, .required = true, .without_read = true,
     .choices = (const char *const[]){"logged", "already_logged", "needs_confirmation", NULL}},
    {"record", &field_object, .form = &answers_record, .without_read = true},
    {"nearbyDoses", &field_entries, .form = &answers_record, .without_read = true},
    {"nearbyMeasurements", &field_entries, .form = &answers_record, .without_read = true},
    {"warnings", &field_entries, .form = &answers_warning, .without_read = true},
    {0},
};

static const struct form logged = {{logged_fields}};
static const struct answer_form log_answers[] = {
    {200, .form = &logged}, {201, .form = &logged}, {0}};

static const struct method own_methods[] = {
    {"intake.agent-log", SCOPE_INGEST, &dose_form, &kind_intake, .write = &agent_stages,
     .answers = log_answers},
    {"measurement.agent-log", SCOPE_INGEST, &measurement_form, &kind_measurement,
     .write = &agent_stages, .answers = log_answers},
    {0},
};

static void derive_forms(void)
{
    const struct reference *medication = kind_intake.parent->reference;
    dose_form =
        (struct form){{agent_key, medication->by_name, kind_intake.content,
                       forms_of(&kind_intake)->extras, medication->by_identity, agent_confirmation},
                      {kind_intake.check_single},
                      .keeps_offsets = true};
    measurement_form =
        (struct form){{agent_key, kind_measurement.content, forms_of(&kind_measurement)->extras,
                       measurement_confirmation},
                      .keeps_offsets = true};
}

const struct method *tools_methods(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, derive_forms);
    return own_methods;
}

static const struct method *method_named(const char *name)
{
    for (const struct method *method = tools_methods(); method->name; method++)
        if (!strcmp(method->name, name))
            return method;
    return method_find(name);
}

static const struct tool {
    const char *name;
    const char *title;
    const char *method;
    const char *description;
} tools[] = {
    {"list_medications", "List medications", "medication.list",
     "Lists the user's medications, newest first, each with the id that log_dose and list_doses "
     "take."},
    {"list_doses", "List doses", "intake.list",
     "Lists logged doses, newest first: taken, skipped and missed. Use it to answer whether a "
     "dose was already taken. Pass the returned cursor to get the next page."},
    {"log_dose", "Log a dose", "intake.agent-log",
     "Records that one dose of an existing medication was taken, skipped or missed. Name the "
     "medication by medicationName or by medicationId. " CHOOSING_A_KEY
     " An example is metformin-2026-03-01-morning. The status is logged, or already_logged if "
     "this key has logged it before. With needs_confirmation nothing was written, because a "
     "dose of this medication is already logged near that time: tell the user, and only if they "
     "say that it is an additional dose, call again with confirmAdditionalDose set to true."},
    {"log_measurement", "Log a measurement", "measurement.agent-log",
     "Records one measurement, such as a weight or a glucose level. " CHOOSING_A_KEY
     " An example is weight-2026-03-01-morning. The status is logged, or already_logged if this "
     "key has logged it before. With needs_confirmation nothing was written, because this reading "
     "is already logged near that time: tell the user, and only if they say that they measured "
     "again, call again with confirmAdditionalMeasurement set to true."},
};

static json_t *output_schema(const struct method *method)
{
    json_auto_t *record = json_pack("{ss s{s{ss}} s[s]}", "type", "object", "properties", "id",
                                    "type", "string", "required", "id");
    json_auto_t *records = json_pack("{ss sO}", "type", "array", "items", record);
    if (method->read)
        return json_pack("{ss s{sO s{s[ss]}} s[ss]}", "type", "object", "properties", "records",
                         records, "cursor", "type", "string", "null", "required", "records",
                         "cursor");
    return json_pack("{ss s{s{ss s[sss]} sO sO s{ss s{ss}}} s[s]}", "type", "object", "properties",
                     "status", "type", "string", "enum", "logged", "already_logged",
                     "needs_confirmation", "record", record,
                     method->kind->parent ? "nearbyDoses" : "nearbyMeasurements", records,
                     "warnings", "type", "array", "items", "type", "object", "required", "status");
}

json_t *tools_describe(void)
{
    json_t *list = json_array();
    for (const struct tool *tool = tools; tool < tools + COUNT(tools); tool++) {
        const struct method *method = method_named(tool->method);
        json_array_append_new(list,
                              json_pack("{ss ss ss so so s{ss sb sb sb sb}}", "name", tool->name,
                                        "title", tool->title, "description", tool->description,
                                        "inputSchema", form_schema(method->form), "outputSchema",
                                        output_schema(method), "annotations", "title", tool->title,
                                        "readOnlyHint", method->read != NULL, "destructiveHint",
                                        false, "idempotentHint", true, "openWorldHint", false));
    }
    return list;
}

const struct method *tools_method(const json_t *name)
{
    for (size_t i = 0; i < COUNT(tools); i++)
        if (json_text_is(name, tools[i].name))
            return method_named(tools[i].method);
    return NULL;
}

static json_t *text_content(const char *text)
{
    return json_pack("{ss ss}", "type", "text", "text", text);
}

/* The data goes out twice, once as a string, and each stage of writing that holds a copy. */
static bool write_data(struct exchange *exchange, const json_t *data, struct buffer *text)
{
    json_write(text, data);
    return text->size <= SMALL_DATA || exchange_reserve(exchange, cost_of_tool_data(text->size));
}

json_t *tools_result(struct exchange *exchange, struct outcome *outcome)
{
    auto_buffer text = {0};
    if (!outcome->problem && !write_data(exchange, outcome->data, &text))
        outcome_explain(outcome, &problem_unavailable,
                        "Too many large answers are in progress. Send it again.");
    /* An error has no structuredContent, which clients would check against the output schema. */
    if (outcome->problem) {
        auto_free char *reason = outcome_describe(outcome_message(outcome), outcome->details);
        auto_free char *line = memory_format("%s: %s", outcome->problem->code, reason);
        return json_pack("{s[o] sb}", "content", text_content(line), "isError", true);
    }
    json_t *content = json_pack("[o]", text_content(text.data));
    if (outcome->message)
        json_array_append_new(content, text_content(outcome->message));
    return json_pack("{so sO sb}", "content", content, "structuredContent", outcome->data,
                     "isError", false);
}
