/* Walks the real method and route tables, so that a field added next year cannot skip the guard,
 * or reach a token that may not read. */
#include "support/harness.h"

#include "api/jmap/types.h"
#include "api/mcp/tools.h"
#include "api/methods/table.h"
#include "api/rest/routes.h"
#include "records/answers.h"
#include "records/write/visible.h"

#include <ctype.h>

SERVICE_SUITE(structure);

#define UNSTABLE "<Planted: 0x600003a1c0f0>"

/* Goes by the name, since a field that forgot the guard does not say so by its type. An actor is
 * who owns identities, and `key` alone is a replay key. */
static bool carries_identity(const struct field *field)
{
    size_t size = strlen(field->name);
    bool named_so = (size > 2 && !strcmp(field->name + size - 2, "Id")) ||
                    (size > 3 && !strcmp(field->name + size - 3, "Key"));
    return field->type == &field_identity ||
           (named_so && field->type != &field_boolean && strcmp(field->name, "actorId") != 0);
}

/* Adds, for each identity field of the form, arguments that have an unstable value just there.
 * Returns how many such fields are unguarded, counting entries that name no form to check them. */
static int walk(const struct method *method, const struct form *form, json_t *probes)
{
    int offences = 0;
    form_foreach(form, field) {
        bool has_entries = field->type == &field_entries || field->type == &field_entry_map;
        offences += carries_identity(field) && field->type != &field_identity;
        offences += method->write && (has_entries || field->type == &field_any) && !field->form;
        if (carries_identity(field))
            json_array_append_new(probes, json_pack("{ss}", field->name, UNSTABLE));
        json_auto_t *inner = json_array();
        offences += field->form ? walk(method, field->form, inner) : 0;
        for (size_t i = 0; i < json_array_size(inner); i++) {
            json_t *probe = json_array_get(inner, i);
            if (field->type == &field_entry_map)
                json_array_append_new(probes, json_pack("{s{sO}}", field->name, "@id", probe));
            else
                json_array_append_new(
                    probes, json_pack(has_entries ? "{s[O]}" : "{sO}", field->name, probe));
        }
    }
    return offences;
}

static const struct answer *send_rest(const struct route *route, json_t *probe, const char *id)
{
    const char *verb = text_of("%.*s", (int)strcspn(route->name, " "), route->name);
    const char *id_field = route_method(route)->id_field;
    const char *encoded = "%3CPlanted:%200x600003a1c0f0%3E";
    const char *path = replaced(strchr(route->name, '/'), "{id}",
                                id_field && json_object_get(probe, id_field) ? encoded : id);
    auto_free char *body = json_dumps(probe, 0);
    if (route->body == BODY_NONE)
        return HTTP(verb, text_of("%s?%s=%s", path, json_object_iter_key(json_object_iter(probe)),
                                  encoded));
    return HTTP(verb, path, .raw = body);
}

/* A method that no route names must be reachable by JMAP or MCP, or the probe is not refused. */
static const struct answer *send_other_door(const struct method *method, json_t *probe,
                                            const char *id)
{
    const char *verb = strchr(method->name, '.') + 1;
    auto_free char *args = json_dumps(probe, 0);
    if (!strcmp(verb, "agent-log"))
        return POST("/mcp",
                    "{'jsonrpc':'2.0','id':1,'method':'tools/call','params':{'name':'log_%s',"
                    "'arguments':%s}}",
                    method->kind == &kind_intake ? "dose" : method->kind->name, args);
    return POST("/jmap",
                "{'using':['https://semel.example/jmap/records'],"
                "'methodCalls':[['%c%s/%s',{'accountId':'aYWxpY2U',%s,'0']]}",
                toupper((unsigned char)*method->kind->name), method->kind->name + 1, verb,
                replaced(args + 1, "@id", id));
}

static size_t probe_method(const struct method *method, const char *dose_id)
{
    json_auto_t *probes = json_array();
    cr_assert_eq(walk(method, method->form, probes), 0, "%s has an unguarded identity",
                 method->name);
    const struct route *route = route_table();
    while (route->name && route_method(route) != method)
        route++;
    for (size_t i = 0; i < json_array_size(probes); i++) {
        json_t *probe = json_array_get(probes, i);
        const struct answer *answer = route->name ? send_rest(route, probe, dose_id)
                                                  : send_other_door(method, probe, dose_id);
        cr_assert(strstr(answer->body, "unstable_external_id") &&
                      strstr(answer->body, "object_description"),
                  "%s: %s", method->name, answer->body);
    }
    return json_array_size(probes);
}

Test(structure, every_identity_field_of_every_method_refuses_an_unstable_value)
{
    const char *dose =
        text_at(POST("/ingest/bridge", "{'medicationId':'%s','externalId':1}", medication("A")),
                "/data/record/id");
    const char *before = GET("/changes")->body;
    const struct method *tables[] = {method_table(), jmap_record_methods(), tools_methods()};
    size_t probed = 0;
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const struct method *method = tables[i]; method->name; method++)
            probed += probe_method(method, dose);
    cr_assert_geq(probed, 37);
    cr_assert_str_eq(GET("/changes")->body, before);
}

Test(structure, planted_offenders_are_found)
{
    const struct field plain[] = {{"externalId", &field_label}, {0}};
    const struct form inner = {{plain}};
    const struct field offenders[][2] = {
        {{"deviceId", &field_text}},
        {{"idempotencyKey", &field_key}},
        {{"medication", &field_object, .form = &inner}},
        {{"entries", &field_entries, .form = &inner}},
        {{"entries", &field_entries}},
        {{"payload", &field_any}},
    };
    for (size_t i = 0; i < COUNT(offenders); i++) {
        json_auto_t *probes = json_array();
        cr_expect_eq(walk(method_find("intake.batch"), &(struct form){{offenders[i]}}, probes), 1,
                     "offender %zu", i);
    }
}

Test(structure, every_route_is_in_the_api_description_and_no_other)
{
    const json_t *paths = value_at(GET("/openapi.json"), "/paths");
    size_t count = 0;
    for (const struct route *route = route_table(); route->name; route++, count++) {
        char verb[8] = "";
        for (size_t i = 0; route->name[i] != ' '; i++)
            verb[i] = (char)tolower((unsigned char)route->name[i]);
        cr_expect_not_null(json_object_get(json_object_get(paths, strchr(route->name, '/')), verb),
                           "%s is not described", route->name);
        cr_expect(route->door || route_method(route), "%s has no method", route->name);
    }
    const char *path;
    json_t *operations;
    json_object_foreach((json_t *)paths, path, operations)
        count -= json_object_size(operations);
    cr_assert_eq(count, 0);
}

/* Has every field of the form, and in each object one that no form knows. */
static json_t *full_answer(const struct form *form)
{
    json_t *object = json_pack("{ss}", "unlisted", "leaked");
    for (const struct form *const *variant = form->variants; variant && *variant; variant++)
        json_object_update_new(object, full_answer(*variant));
    form_foreach(form, field) {
        json_t *value = field->form ? full_answer(field->form) : json_true();
        json_object_set_new(object, field->name,
                            field->type == &field_entries ? json_pack("[o]", value) : value);
    }
    return object;
}

/* Adds the path of each value in it, but only from the nearest object's own name. */
static void note_members(json_t *seen, const char *parent, json_t *value)
{
    size_t index;
    const char *name;
    json_t *item;
    json_array_foreach(value, index, item)
        note_members(seen, parent, item);
    json_object_foreach(value, name, item) {
        if (json_is_object(item) || json_is_array(item))
            note_members(seen, name, item);
        else
            json_object_set(seen, text_of("%s.%s", parent, name), json_true());
    }
}

static void note_visible(json_t *seen, const struct method *method)
{
    for (const struct answer_form *answer = method->answers; answer->status; answer++) {
        auto_outcome outcome = {answer->status, .data = full_answer(answer->form),
                                .details = full_answer(&answers_details)};
        visible_restrict(method, &outcome);
        note_members(seen, "data", outcome.data);
        note_members(seen, "details", outcome.details);
        const struct field *entries = form_find(answer->form, "entries");
        json_auto_t *entry = entries ? full_answer(entries->form) : NULL;
        if (entry)
            visible_restrict_entry(method, entry);
        note_members(seen, "entries", entry);
    }
}

/* To let a token without `read` see more, mark the field and add it here. */
Test(structure, without_read_an_answer_shows_only_what_is_listed)
{
    static const char *const allowed[] = {
        "record.id",
        "nearbyDoses.id",
        "nearbyMeasurements.id",
        "nearbyMeasurements.dryRun",
        "warnings.code",
        "data.id",
        "data.status",
        "data.dryRun",
        "record.dryRun",
        "nearbyDoses.dryRun",
        "data.processed",
        "data.format",
        "data.medicationsCreated",
        "data.measurementsLeftOut",
        "data.restored",
        "data.kept",
        "data.erased",
        "data.oldState",
        "data.newState",
        "counts.inserted",
        "counts.updated",
        "counts.duplicate",
        "counts.stale",
        "counts.conflict",
        "counts.deleted",
        "counts.skipped",
        "counts.failed",
        "entries.index",
        "entries.status",
        "entries.id",
        "entries.line",
        "entries.kind",
        "entries.reason",
        "entries.shape",
        "counts.medications",
        "counts.intakes",
        "counts.measurements",
        "counts.answers",
        "counts.claims",
        "counts.tokens",
        "counts.grants",
        "data.merged",
        "data.removed",
        "data.ignoredColumns",
        "issues.column",
        "issues.values",
        "issues.columns",
        "issues.fields",
        "issues.path",
        "issues.code",
        "issues.message",
        "issues.shape",
        "issues.line",
        "issues.choices",
        "create.key",
        "create.code",
        "create.message",
        "update.key",
        "update.code",
        "update.message",
        "destroy.key",
        "destroy.code",
        "destroy.message",
    };
    json_auto_t *seen = json_object();
    const struct method *tables[] = {method_table(), jmap_record_methods(), tools_methods()};
    for (size_t i = 0; i < COUNT(tables); i++) {
        for (const struct method *method = tables[i]; method->name; method++) {
            cr_assert(method->answers && method->answers->status, "%s has no answer", method->name);
            if (method->write)
                note_visible(seen, method);
        }
    }
    for (size_t i = 0; i < COUNT(allowed); i++)
        cr_expect_eq(json_object_del(seen, allowed[i]), 0, "%s is hidden", allowed[i]);
    cr_assert_eq(json_object_size(seen), 0, "%s leaks",
                 json_object_iter_key(json_object_iter(seen)));
}

Test(structure, a_new_field_is_hidden_until_it_is_marked)
{
    const struct form form = {
        {FIELDS({"marked", &field_text, .without_read = true}, {"unmarked", &field_text},
                {"formless", &field_any, .without_read = true})}};
    const struct method method = {.answers = ANSWERS({200, .form = &form})};
    const char *const expected[] = {"{\"marked\":\"a\",\"formless\":[{}]}", "{}"};
    for (int i = 0; i < 2; i++) {
        auto_outcome outcome = {200 + i,
                                .data = json_pack("{ss ss ss s[{ss}]}", "marked", "a", "unmarked",
                                                  "b", "unlisted", "c", "formless", "note", "d")};
        visible_restrict(&method, &outcome);
        auto_buffer text = {0};
        json_write(&text, outcome.data);
        cr_expect_str_eq(text.data, expected[i]);
    }
}

/* The API description does not have these, so tests/openapi does not check them. */
Test(structure, the_answers_of_jmap_reads_fit_their_forms)
{
    static const char *const calls[][2] = {
        {"Medication/get", "'ids':null"},
        {"Medication/changes", "'sinceState':'0'"},
        {"Medication/query", "'calculateTotal':true"},
    };
    medication("A");
    for (size_t i = 0; i < COUNT(calls); i++) {
        const char *capability;
        const struct form *form =
            jmap_find_method(bytes_from(calls[i][0]), &capability)->answers->form;
        json_t *data = value_at(
            POST("/jmap", "{'using':['%s'],'methodCalls':[['%s',{'accountId':'aYWxpY2U',%s},'0']]}",
                 capability, calls[i][0], calls[i][1]),
            "/methodResponses/0/1");
        json_object_del(data, "accountId");
        form_foreach(form, field)
            cr_expect(!json_object_del(data, field->name) || !field->required, "%s lacks %s",
                      calls[i][0], field->name);
        cr_expect_eq(json_object_size(data), 0, "%s has more", calls[i][0]);
    }
}
