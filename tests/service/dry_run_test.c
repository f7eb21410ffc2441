#include "support/harness.h"

#include "api/rest/routes.h"

SERVICE_SUITE(dry_run);

#define DOSE "'medicationName':'A','takenAt':'2026-03-01T08:00:00Z'"
#define ENTRY "'medication':{'externalId':'A'},'takenAt':'2026-03-01T08:00:00Z'"
#define WEIGHT "'type':'t','value':1,'unit':'u','measuredAt':'2026-03-01T08:00:00Z'"

struct sample {
    const char *route;
    const char *id;
    const char *json;
    const char *raw;
};

static const char *created(const struct answer *answer)
{
    return text_at(EXPECT(answer, 201, "{}"), "/data/record/id");
}

static const char *imported(const char *row)
{
    return text_at(HTTP("POST", "/import", .raw = text_of("medication,takenAt,amount\n%s\n", row)),
                   "/data/id");
}

/* The account's identities and records, without the time of the backup. */
static const char *stored(void)
{
    return text_of("%s%s", strchr(GET("/backup")->body, '\n'), GET("/changes")->body);
}

static const struct answer *send_sample(const struct sample *sample, const char *query)
{
    const char *verb = text_of("%.*s", (int)strcspn(sample->route, " "), sample->route);
    const char *path = replaced(strchr(sample->route, '/'), "{id}", sample->id ? sample->id : "");
    return HTTP(verb, text_of("%s?%s", path, query), sample->json, sample->raw,
                .header = text_of("Idempotency-Key: %s", sample->route));
}

static void try_then_write(const struct sample *sample)
{
    static const char *const doubtful[] = {"dryRun",      "dryRun=1",   "dryRun=True",
                                           "dryRun=null", "dryRun=%ff", "dryRun=false&dryRun=true"};
    const char *before = stored();
    for (size_t i = 0; i < COUNT(doubtful); i++)
        EXPECT(send_sample(sample, doubtful[i]), 422, "{'details':{'issues':[{'path':'dryRun'}]}}");
    const struct answer *dry = send_sample(sample, "dry%52un=true");
    cr_assert(dry->status < 300 && json_is_true(value_at(dry, "/data/dryRun")), "%s: %s",
              sample->route, dry->body);
    EXPECT_LACKS(dry->headers, "ETag");
    cr_assert_str_eq(stored(), before, "%s wrote", sample->route);

    const struct answer *real = send_sample(sample, "dryRun=false");
    cr_assert(real->status == dry->status && !strstr(real->body, "\"dryRun\":true"), "%s: %s",
              sample->route, real->body);
    EXPECT_LACKS(real->headers, "Idempotent-Replayed");
    cr_assert_str_neq(stored(), before, "%s did not write", sample->route);
}

Test(dry_run, every_route_that_changes_records_answers_and_writes_nothing)
{
    actor = "bob";
    medication("restored");
    const char *backup = GET("/backup")->body;
    actor = "alice";
    const char *drug = medication("A");
    const char *dose = created(POST("/ingest/bridge", "{" DOSE ",'externalId':1}"));
    const char *weight = created(POST("/measurements", "{" WEIGHT ",'externalId':1}"));
    const char *drug_too = medication("A too");
    const char *dose_too = created(POST("/ingest/bridge", "{" DOSE ",'externalId':'too'}"));
    const char *weight_too = created(POST("/measurements", "{" WEIGHT ",'externalId':'too'}"));
    const char *undone = imported("F,2026-03-01T08:00:00Z,1");
    imported("G,2026-03-01T08:00:00Z,1");
    const char *disagreeing = imported("G,2026-03-01T08:00:00Z,2");
    const char *disputed = text_at(GET("/duplicates"), "/data/groups/0/ids/0");
    const char *copies[2];
    for (int i = 0; i < 2; i++) {
        copies[i] = created(POST("/medications", "{'name':'H','externalId':'h%d'}", i));
        created(POST("/ingest/bridge",
                     "{'medicationId':'%s','takenAt':'2026-03-01T08:00:00Z','externalId':'h%d'}",
                     copies[i], i));
    }
    EXPECT(POST(text_of("/medications/%s/merge", copies[0]), "{'from':'%s'}", copies[1]), 200,
           "{}");
    const struct sample samples[] = {
        {"POST /medications", NULL, "{'name':'B','externalId':2}"},
        {"POST /medications/{id}/intakes", drug, "{'externalId':2}"},
        {"POST /measurements", NULL, "{" WEIGHT ",'externalId':2}"},
        {"POST /ingest/bridge", NULL, "{" DOSE ",'externalId':3}"},
        {"POST /ingest/intakes", NULL, "{'entries':[{" ENTRY ",'externalId':4}]}"},
        {"POST /ingest/medications", NULL, "{'entries':[{'name':'C','externalId':3}]}"},
        {"POST /ingest/measurements", NULL, "{'entries':[{" WEIGHT ",'externalId':3}]}"},
        {"POST /ingest/deletions", NULL, "{'entries':[{'kind':'intake','externalId':2}]}"},
        {"PATCH /medications/{id}", drug, "{'dose':'x'}"},
        {"PATCH /intakes/{id}", dose, "{'note':'x'}"},
        {"PATCH /measurements/{id}", weight, "{'note':'x'}"},
        {"POST /medications/{id}/merge", drug_too, text_of("{'from':'%s'}", drug)},
        {"POST /intakes/{id}/merge", dose_too, text_of("{'from':'%s'}", dose)},
        {"POST /measurements/{id}/merge", weight_too, text_of("{'from':'%s'}", weight)},
        {"POST /medications/{id}/unmerge", drug},
        {"POST /intakes/{id}/unmerge", dose},
        {"POST /measurements/{id}/unmerge", weight},
        {"DELETE /medications/{id}", drug},
        {"DELETE /intakes/{id}", dose},
        {"DELETE /measurements/{id}", weight},
        {"POST /duplicates/dismiss", NULL, text_of("{'ids':['%s','%s']}", drug, medication("E"))},
        {"POST /duplicates/accept", NULL,
         text_of("{'id':'%s','importId':'%s'}", disputed, disagreeing)},
        {"POST /duplicates/merge", NULL, text_of("{'medicationId':'%s'}", copies[0])},
        {"DELETE /imports/{id}", undone},
        {"POST /import", .raw = "medication,takenAt\nD,2026-03-01T08:00:00Z\n"},
        {"POST /restore", .raw = backup},
        {"DELETE /account"},
    };
    for (size_t i = 0; i < COUNT(samples); i++)
        try_then_write(&samples[i]);
    size_t writing = 0;
    for (const struct route *route = route_table(); route->name; route++)
        writing += route_method(route) && route_method(route)->write;
    cr_assert_eq(writing, COUNT(samples), "a route that writes has no sample");
}

Test(dry_run, gives_no_id_of_a_record_that_will_never_exist)
{
    medication("A");
    const char *real = created(POST("/ingest/bridge", "{" DOSE ",'externalId':1}"));
    EXPECT(POST("/ingest/bridge?dryRun=true", "{" DOSE ",'externalId':2}"), 201,
           "{'data':{'status':'inserted','record':{'id':null,'externalId':'2'}}}");
    EXPECT(POST("/ingest/intakes?dryRun=true",
                "{'entries':[{" ENTRY ",'externalId':1},{" ENTRY ",'externalId':2},{" ENTRY
                ",'externalId':2},{" ENTRY ",'externalId':3}]}"),
           200,
           "{'data':{'entries':[{'id':'%s'},{'id':null},{'status':'duplicate','id':null},"
           "{'id':null,'warnings':[{'ids':['%s']},{'ids':['%s']}]}]}}",
           real, real, real);
    EXPECT(POST("/ingest/deletions?dryRun=true", "{'entries':[{'kind':'intake','externalId':9}]}"),
           200, "{'data':{'entries':[{'status':'deleted','id':null}]}}");

    /* Long enough that the first row has left memory when the last repeats it. */
    const struct answer *import = HTTP("POST", "/import?dryRun=true",
                                       .raw = text_of("medication,takenAt,externalId\n%s",
                                                      repeated("B,2026-03-01T08:00:00Z,7\n", 600)));
    EXPECT(import, 200, "{'data':{'counts':{'inserted':1,'duplicate':599}}}");
    EXPECT_LACKS(import->body, "\"id\"");
}

Test(dry_run, counts_no_write_and_revokes_no_token)
{
    const char *bound = make_token("--actor alice --scope account,ingest");
    EXPECT(HTTP("POST", "/medications?dryRun=true", "{'name':'A','externalId':1}", .token = bound),
           201, "{'data':{'dryRun':true,'record':{'id':null,'name':null}}}");
    EXPECT(HTTP("DELETE", "/account?dryRun=true", .token = bound), 200,
           "{'data':{'erased':true,'dryRun':true}}");
    EXPECT_LACKS(GET("/metrics")->body, "inserted");
    const char *log = log_with("GET /metrics");
    EXPECT_HAS(log, "\"event\":\"dry_run\"");
    EXPECT_LACKS(log, "erasure");
    restart_replica("");
    cr_assert_eq(HTTP("GET", "/backup", .token = bound)->status, 200);
}

Test(dry_run, other_parameters_are_treated_as_before)
{
    const char *id =
        created(HTTP("POST", "/medications?trace=%ff&trace", "{'name':'A','externalId':1}"));
    EXPECT_ISSUE(DELETE("/medications/%s?trace=1", id), "trace", "unknown_field");
}

Test(dry_run, jmap_and_mcp_refuse_to_write_and_still_read)
{
    EXPECT(POST("/jmap?dryRun=true",
                "{'using':['https://semel.example/jmap/records'],'methodCalls':["
                "['Measurement/set',{'accountId':'aYWxpY2U','create':{'m':{" WEIGHT
                ",'externalId':1}}},'0'],['Measurement/query',{'accountId':'aYWxpY2U'},'1']]}"),
           200,
           "{'methodResponses':[['error',{'type':'invalidArguments'},'0'],"
           "['Measurement/query',{'ids':[]},'1']]}");
    const struct answer *tool =
        POST("/mcp?dryRun=true", "{'jsonrpc':'2.0','id':1,'method':'tools/call','params':{'name':"
                                 "'log_measurement','arguments':{" WEIGHT ",'idempotencyKey':1}}}");
    EXPECT_HAS(EXPECT(tool, 200, "{'result':{'isError':true}}")->body, "dryRun");
    cr_assert_eq(count_of("/measurements"), 0);
}
