#include "support/harness.h"

SERVICE_SUITE(dose);

#define EIGHT "'takenAt':'2026-03-01T08:00:00Z'"
#define DOSE(...) POST("/ingest/bridge", "{'medicationName':'Insulin',%s}", text_of(__VA_ARGS__))
#define EXPECT_WARNINGS(answer, status, list) \
    EXPECT(answer, status, "{'data':{'warnings':%s}}", list)

static const char *path_of(const struct answer *answer)
{
    return text_of("/intakes/%s", text_at(answer, "/data/record/id"));
}

Test(dose, object_description_makes_no_phantom_medication_and_no_dose)
{
    for (int launch = 0; launch < 3; launch++) {
        const char *id = text_of("<HKConcept: 0x12568db%d0>", launch);
        EXPECT(POST("/medications", "{'name':'A','externalId':'%s'}", id), 422,
               "{'details':{'issues':[{'path':'externalId','code':'unstable_external_id',"
               "'shape':'object_description'}]}}");
        EXPECT_ISSUE(
            POST("/ingest/bridge", "{'medication':{'externalId':'%s'},'externalId':'d'}", id),
            "medication.externalId", "unstable_external_id");
    }
    EXPECT_HAS(POST("/medications", "{'name':'A','externalId':'0x00158d0001a2b3c4'}")->body,
               "zigbee:");
    EXPECT_ISSUE(POST("/medications/undefined/intakes", "{'externalId':'d'}"), "medicationId",
                 "unstable_external_id");
    EXPECT_ISSUE(POST("/medications", "{'name':'A'}"), "externalId", "identity_required");
    cr_assert_eq(count_of("/medications"), 0);
}

Test(dose, identities_belong_to_one_account_kind_and_source)
{
    for (int user = 0; user < 2; user++) {
        actor = user ? "bob" : "alice";
        medication("Insulin");
        EXPECT_STATUS(DOSE("'idempotencyKey':'Insulin'"), 201, "inserted");
        EXPECT_STATUS(DOSE("'externalId':'Insulin'"), 201, "inserted");
        EXPECT_STATUS(DOSE("'externalId':'Insulin','source':'pump'"), 201, "inserted");
        EXPECT_STATUS(DOSE("'externalId':'insulin'"), 201, "inserted");
    }
    for (int type = 0; type < 2; type++)
        EXPECT_STATUS(POST("/measurements",
                           "{'type':'t%d','value':1,'unit':'u','measuredAt':'2026-03-01T08:00:00Z',"
                           "'externalId':1}",
                           type),
                      201, "inserted");
    cr_assert_eq(json_array_size(value_at(GET("/measurements?type=t1"), "/data/records")), 1);
}

Test(dose, retry_is_a_duplicate_however_it_is_spelled)
{
    const char *id = medication("Insulin");
    EXPECT_HAS(
        DOSE("'externalId':'3F0C4E4D-9C1E-4B7E-8A1D-6F30AD2A9CB1','amount':0.1," EIGHT)->body,
        "\"amount\":0.1,");
    EXPECT_STATUS(POST(text_of("/medications/%s/intakes", id),
                       "{'externalId':' 3f0c4e4d-9c1e-4b7e-8a1d-6f30ad2a9cb1 ','amount':1e-1,"
                       "'outcome':'taken','note':null,"
                       "'takenAt':'2026-03-01 09:00:00.0004+01:00'}"),
                  200, "duplicate");
    EXPECT_STATUS(DOSE("'externalId':18446744073709551616,'amount':1"), 201, "inserted");
    pause_ms(5);
    EXPECT(POST("/gc", "{}"), 200, "{}");
    EXPECT_WARNINGS(POST("/ingest/bridge",
                         "{'medication':{'externalId':'Insulin','name':'INSULIN'},"
                         "'externalId':'18446744073709551616','amount':1.0}"),
                    200, "[]");
    cr_assert_eq(count_of("/intakes"), 2);
}

Test(dose, reused_id_is_a_conflict_that_overwrites_nothing)
{
    medication("Insulin");
    EXPECT_STATUS(DOSE("'externalId':0," EIGHT), 201, "inserted");
    EXPECT(DOSE("'externalId':0,'idempotencyKey':'free','takenAt':'2026-03-02T08:00:00Z'"), 409,
           "{'meta':{'errorCode':'identity_conflict'},"
           "'details':{'record':{'takenAt':'2026-03-01T08:00:00.000Z','version':1}}}");
    EXPECT_STATUS(DOSE("'idempotencyKey':'free','takenAt':'2026-03-02T08:00:00Z'"), 201,
                  "inserted");
}

Test(dose, deletion_is_for_good_even_when_it_overtakes_the_create)
{
    medication("Insulin");
    const char *path = path_of(DOSE("'externalId':'a','note':'private'"));
    for (int again = 0; again < 2; again++) {
        EXPECT(HTTP("DELETE", path), 200, "{'data':{'externalId':'a','note':null}}");
        EXPECT(POST("/ingest/deletions", "{'entries':[{'kind':'intake','externalId':'b'}]}"), 200,
               "{'data':{'entries':[{'status':'deleted'}]}}");
    }
    EXPECT_ERROR(DOSE("'externalId':'a','revision':9"), 410, "deleted");
    EXPECT_ERROR(DOSE("'externalId':'b','idempotencyKey':'k'"), 410, "deleted");
    EXPECT_ERROR(DOSE("'idempotencyKey':'k'"), 410, "deleted");
    EXPECT_ERROR(HTTP("GET", path), 410, "deleted");
    EXPECT_ERROR(PATCH(path, "{'amount':1}"), 410, "deleted");
    cr_assert_eq(count_of("/intakes"), 0);
    EXPECT(GET("/changes"), 200,
           "{'data':{'changes':[{},{'deleted':true,'record':{'externalId':'a','takenAt':null}},"
           "{'deleted':true}]}}");
    EXPECT_LACKS(GET("/backup")->body, "private");
}

Test(dose, correction_survives_old_copies_and_offline_revisions)
{
    medication("Insulin");
    const char *path = path_of(DOSE("'externalId':'a','amount':4,'note':'n'," EIGHT));
    EXPECT_ERROR(HTTP("PATCH", path, "{'amount':1}", .header = "If-Match: \"2\""), 412,
                 "precondition_failed");
    EXPECT_HAS(EXPECT(HTTP("PATCH", path, "{'amount':1,'note':null}", .header = "If-Match: \"1\""),
                      200, "{'data':{'note':null,'version':2}}")
                   ->headers,
               "ETag: \"2\"");
    EXPECT(DOSE("'externalId':'a','amount':4,'note':'n'," EIGHT), 200,
           "{'data':{'status':'duplicate','record':{'amount':1}}}");
    EXPECT_STATUS(DOSE("'externalId':'a','amount':1," EIGHT), 200, "duplicate");
    EXPECT_ERROR(DOSE("'externalId':'a','amount':4,'revision':1," EIGHT), 409, "identity_conflict");
    EXPECT(DOSE("'externalId':'a','unit':'IU','revision':2,'ifVersion':2"), 200,
           "{'data':{'status':'updated','record':{'amount':null,'version':3,"
           "'takenAt':'2026-03-01T08:00:00.000Z'}}}");
    EXPECT_STATUS(DOSE("'externalId':'a','amount':4,'revision':1"), 200, "stale");
    EXPECT_ISSUE(PATCH(path, "{'outcome':'missed'}"), "scheduledFor", "required");
    EXPECT_ISSUE(PATCH(path, "{'externalId':'b'}"), "externalId", "unknown_field");
}

Test(dose, two_identities_bind_to_one_record_and_never_join_two)
{
    medication("Insulin");
    const char *first = path_of(DOSE("'externalId':'a'," EIGHT));
    const char *cursor = text_at(GET("/changes"), "/data/cursor");
    EXPECT_STATUS(DOSE("'externalId':'a','idempotencyKey':'k'," EIGHT), 200, "duplicate");
    cr_assert_str_eq(path_of(DOSE("'idempotencyKey':'k'," EIGHT)), first);
    EXPECT(GET("/changes?since=%s", cursor), 200, "{'data':{'changes':[],'cursor':'%s'}}", cursor);
    EXPECT_STATUS(DOSE("'externalId':'b'," EIGHT), 201, "inserted");
    EXPECT_ERROR(DOSE("'externalId':'b','idempotencyKey':'k'," EIGHT), 409, "identity_conflict");
    EXPECT(HTTP("DELETE", first), 200, "{}");
    EXPECT_ERROR(DOSE("'externalId':'b','idempotencyKey':'k'," EIGHT), 410, "deleted");
    cr_assert_eq(count_of("/intakes"), 1);
}

Test(dose, medication_id_that_now_names_another_drug_is_a_conflict)
{
    EXPECT_STATUS(POST("/medications", "{'name':'Warfarin','externalId':1}"), 201, "inserted");
    EXPECT_ERROR(POST("/medications", "{'name':'Vitamin D','externalId':1}"), 409,
                 "identity_conflict");
    EXPECT_ERROR(POST("/ingest/bridge",
                      "{'medication':{'externalId':1,'name':'Vitamin D'},'externalId':'d'}"),
                 409, "identity_conflict");
    EXPECT_STATUS(POST("/medications", "{'name':'Coumadin','externalId':1,'revision':1}"), 200,
                  "updated");
    EXPECT_STATUS(POST("/ingest/bridge",
                       "{'medication':{'externalId':1,'name':'Warfarin'},'externalId':'d'}"),
                  201, "inserted");
}

Test(dose, bridge_prefers_current_names_and_never_guesses)
{
    EXPECT_ERROR(DOSE("'externalId':1"), 404, "medication_not_found");
    const char *renamed = medication("Insulin");
    EXPECT(PATCH(text_of("/medications/%s", renamed), "{'name':'Ibuprof\\u00e9n 400'}"), 200, "{}");
    EXPECT(DOSE("'externalId':1"), 201, "{'data':{'record':{'medicationId':'%s'}}}", renamed);
    EXPECT(POST("/ingest/bridge", "{'medicationName':' IBUPROFE\\u0301N  400','externalId':2}"),
           201, "{}");
    const char *current = medication("insulin");
    EXPECT(DOSE("'externalId':3"), 201, "{'data':{'record':{'medicationId':'%s'}}}", current);
    EXPECT(POST("/medications", "{'name':'INSULIN','dose':'100 IU/mL','externalId':'other'}"), 201,
           "{}");
    EXPECT_ERROR(DOSE("'externalId':4"), 409, "medication_ambiguous");
    EXPECT_STATUS(DOSE("'externalId':3"), 200, "duplicate");
}

Test(dose, each_kind_has_a_history_that_outlasts_a_deletion)
{
    const char *paths[] = {
        text_of("/medications/%s", medication("Insulin")),
        text_of("/intakes/%s", text_at(DOSE("'externalId':1"), "/data/record/id")),
        text_of("/measurements/%s",
                text_at(POST("/measurements", "{'type':'t','value':1,'unit':'u','externalId':1,"
                                              "'measuredAt':'2026-03-01T08:00:00Z'}"),
                        "/data/record/id")),
    };
    EXPECT(PATCH(paths[0], "{'dose':'5 mg','doseSince':'2020-01-01T00:00:00Z'}"), 200, "{}");
    EXPECT(GET("%s", paths[1]), 200, "{'data':{'medicationDose':'5 mg'}}");
    EXPECT(PATCH(paths[2], "{'value':2}"), 200, "{}");
    for (size_t i = 0; i < COUNT(paths); i++) {
        EXPECT(GET("%s/history", paths[i]), 200,
               "{'data':{'versions':[{'action':'updated'},{'record':{'version':1}}]}}");
        EXPECT(DELETE("%s", paths[i]), 200, "{}");
        EXPECT(GET("%s/history", paths[i]), 200,
               "{'data':{'versions':[{'action':'deleted'},{'record':null},{'record':null}]}}");
    }
    EXPECT(GET("/changes"), 200, "{'data':{'changes':[{'record':{'name':'Insulin'}},{},{}]}}");
}

Test(dose, late_doses_of_a_deleted_medication_still_land)
{
    EXPECT(POST("/ingest/deletions", "{'entries':[{'kind':'medication','externalId':'m'}]}"), 200,
           "{}");
    EXPECT_STATUS(
        POST("/ingest/bridge", "{'medication':{'externalId':'m','name':'Insulin'},'externalId':1}"),
        201, "inserted");
    EXPECT_ERROR(POST("/medications", "{'name':'Insulin','externalId':'m'}"), 410, "deleted");
    EXPECT_STATUS(DOSE("'externalId':2"), 201, "inserted");
    cr_assert_eq(count_of("/medications"), 0);
}

Test(dose, ingest_token_sees_ids_and_never_content)
{
    medication("Insulin");
    struct request keyed = {"POST", "/ingest/bridge",
                            "{'medicationName':'Insulin','externalId':'a','note':'private'," EIGHT
                            "}",
                            .header = "Idempotency-Key: k"};
    const char *path = path_of(http(keyed));
    token = make_token("--scope ingest");
    const struct answer *answers[] = {
        EXPECT_STATUS(http(keyed), 201, "inserted"),
        EXPECT_ERROR(DOSE("'externalId':'a'"), 409, "identity_conflict"),
        EXPECT_WARNINGS(DOSE("'externalId':'b'," EIGHT), 201,
                        "[{'code':'possible_duplicate','ids':null}]"),
        EXPECT(POST("/ingest/intakes",
                    "{'entries':[{'medication':{'externalId':'Insulin'},'externalId':'c'," EIGHT
                    "}]}"),
               200, "{'data':{'entries':[{'warnings':[{'ids':null},{'ids':null}]}]}}")};
    for (size_t i = 0; i < COUNT(answers); i++) {
        EXPECT_HAS(answers[i]->body, "\"id\":");
        EXPECT_LACKS(answers[i]->body, "takenAt");
    }
    EXPECT_ERROR(DOSE("'externalId':'a','revision':1"), 403, "forbidden");
    EXPECT_ERROR(HTTP("DELETE", path), 403, "forbidden");
    EXPECT_ERROR(GET("/changes"), 403, "forbidden");
    EXPECT(HTTP("PATCH", path, "{'amount':1}", .token = make_token("--scope write")), 200,
           "{'data':{'note':null}}");
}

Test(dose, doubles_are_kept_and_warned_about)
{
    medication("Insulin");
    const char *phone = text_at(
        DOSE("'source':'phone','externalId':1,'scheduledFor':'2026-03-01T07:00:00Z'," EIGHT),
        "/data/record/id");
    const char *twice = text_of("[{'code':'possible_duplicate','ids':['%s']}]", phone);
    EXPECT_WARNINGS(DOSE("'source':'button','externalId':1,'takenAt':'2026-03-01T08:10:00Z'"), 201,
                    twice);
    EXPECT_WARNINGS(DOSE("'externalId':2,'scheduledFor':'2026-03-01T07:00:00Z',"
                         "'takenAt':'2026-03-01T11:00:00Z'"),
                    201, twice);
    EXPECT_WARNINGS(DOSE("'externalId':3,'takenAt':'2026-03-01T07:49:59Z'"), 201, "[]");
    EXPECT_WARNINGS(
        DOSE("'externalId':4,'outcome':'skipped','scheduledFor':'2026-03-01T07:00:00Z'"), 201,
        "[{'code':'conflicting_outcome'}]");
    EXPECT_WARNINGS(
        DOSE("'externalId':5,'outcome':'skipped','scheduledFor':'2026-03-01T07:00:00Z'"), 201,
        "[{'code':'rotating_identity'},{'code':'conflicting_outcome'}]");
    EXPECT_WARNINGS(DOSE("'externalId':6"), 201, "[]");
    EXPECT_WARNINGS(DOSE("'externalId':7"), 201,
                    "[{'code':'possible_duplicate'},{'code':'rotating_identity'}]");
    cr_assert_eq(count_of("/intakes"), 8);
}

Test(dose, times_need_an_offset_and_may_not_lie_far_ahead)
{
    medication("Insulin");
    EXPECT_ISSUE(DOSE("'externalId':1,'takenAt':'2026-03-01T08:00:00'"), "takenAt",
                 "missing_offset");
    EXPECT_ISSUE(DOSE("'externalId':1,'takenAt':'2026-02-30T08:00:00Z'"), "takenAt",
                 "invalid_time");
    EXPECT_ISSUE(DOSE("'externalId':1,'takenAt':'2999-03-01T08:00:00Z'"), "takenAt", "in_future");
    EXPECT_ISSUE(DOSE("'externalId':1,'outcome':'missed'"), "scheduledFor", "required");
}

Test(dose, lists_page_newest_first_through_equal_times)
{
    const char *id = medication("Insulin");
    for (int i = 0; i < 5; i++)
        EXPECT_STATUS(DOSE("'externalId':%d,'takenAt':'2026-03-0%dT08:00:00Z'", i, 1 + i / 3), 201,
                      "inserted");
    const struct answer *page =
        EXPECT(GET("/intakes?limit=3&medicationId=%s", id), 200,
               "{'data':{'records':[{'takenAt':'2026-03-02T08:00:00.000Z'},{},{}]}}");
    const struct answer *rest =
        EXPECT(GET("/intakes?limit=2&cursor=%s", text_at(page, "/data/cursor")), 200,
               "{'data':{'records':[{},{}],'cursor':null}}");
    EXPECT_LACKS(rest->body, text_at(page, "/data/records/2/id"));
    EXPECT(GET("/intakes?from=2026-03-01T09:00:00+01:00&to=2026-03-02T08:00:00Z"), 200,
           "{'data':{'records':[{},{},{}]}}");
    EXPECT(GET("/intakes?medicationId=other"), 200, "{'data':{'records':[]}}");
    EXPECT_ISSUE(GET("/intakes?cursor=x"), "cursor", "invalid_cursor");
    EXPECT_ISSUE(GET("/intakes?limit=1001"), "limit", "out_of_range");
    const char *cursor =
        text_at(EXPECT(GET("/changes?limit=2"), 200, "{'data':{'hasMore':true}}"), "/data/cursor");
    EXPECT_ISSUE(HTTP("GET", text_of("/changes?since=%s", cursor), .actor = "bob"), "since",
                 "invalid_cursor");
}

Test(dose, every_kind_is_read_patched_and_deleted_by_id)
{
    const char *id = medication("Insulin");
    const char *paths[] = {
        path_of(POST(text_of("/medications/%s/intakes", id), "{'externalId':1}")),
        text_of("/medications/%s", id),
        text_of(
            "/measurements/%s",
            text_at(POST("/measurements",
                         "{'type':'t','value':-1,'unit':'u','measuredAt':'2026-03-01T08:00:00Z',"
                         "'externalId':1}"),
                    "/data/record/id"))};
    EXPECT_ISSUE(PATCH(paths[2], "{'type':'other'}"), "type", "immutable");
    EXPECT_ISSUE(PATCH(paths[2], "{'value':null}"), "value", "required");
    EXPECT_ERROR(GET("/intakes/%s", id), 404, "not_found");
    for (size_t i = 0; i < COUNT(paths); i++) {
        EXPECT(PATCH(paths[i], "{'%s':'x'}", i == 1 ? "dose" : "unit"), 200,
               "{'data':{'version':2}}");
        EXPECT_HAS(HTTP("GET", paths[i])->headers, "ETag: \"2\"");
        EXPECT_ERROR(HTTP("DELETE", paths[i], .actor = "bob"), 404, "not_found");
        EXPECT_ERROR(HTTP("DELETE", paths[i], .header = "If-Match: \"1\""), 412,
                     "precondition_failed");
        EXPECT(HTTP("DELETE", paths[i]), 200, "{'data':{'deleted':true}}");
    }
}
