#include "support/harness.h"

SERVICE_SUITE(backup);

#define RESTORE(text) HTTP("POST", "/restore", .raw = (text))

/* Sends an account's whole history, and returns how many records that inserted. */
static int send_history(void)
{
    const struct answer *answers[] = {
        POST("/medications", "{'name':'Old name','externalId':'m'}"),
        POST("/ingest/bridge", "{'medicationName':'Old name','externalId':'kept','amount':0.1}"),
        POST("/ingest/bridge",
             "{'medicationName':'Old name','externalId':'gone','idempotencyKey':'k'}"),
        POST(
            "/measurements",
            "{'type':'t','value':1,'unit':'u','measuredAt':'2026-03-01T08:00:00Z','externalId':1}"),
    };
    int inserted = (int)integer_at(HTTP("POST", "/import", .raw = fixture("imports/medtimer.csv")),
                                   "/data/counts/inserted");
    for (size_t i = 0; i < COUNT(answers); i++) {
        cr_assert(answers[i]->status < 300 || answers[i]->status == 410, "%s", answers[i]->body);
        inserted += answers[i]->status == 201;
    }
    EXPECT(PATCH(text_of("/medications/%s", text_at(answers[0], "/data/record/id")),
                 "{'name':'New name'}"),
           200, "{}");
    EXPECT(POST("/ingest/deletions", "{'entries':[{'kind':'intake','idempotencyKey':'k'}]}"), 200,
           "{}");
    return inserted;
}

Test(backup, restores_under_other_keys_so_that_history_inserts_and_revives_nothing)
{
    cr_assert_eq(send_history(), 7);
    const char *doses = GET("/intakes")->body;
    const char *backup = GET("/backup")->body;
    use_private_site();
    EXPECT(RESTORE(replaced(backup, "\n", "\r\n")), 200, "{'data':{'restored':8,'kept':0}}");
    cr_assert_eq(send_history(), 0);
    cr_assert_str_eq(GET("/intakes")->body, doses);
    EXPECT(RESTORE(backup), 200, "{'data':{'restored':0,'kept':8}}");
}

Test(backup, id_that_the_guard_refuses_today_still_restores)
{
    medication("legacy");
    const char *backup = replaced(GET("/backup")->body, "\"externalId\":\"legacy\"",
                                  "\"externalId\":\"0x12568db80\"");
    actor = "bob";
    EXPECT(RESTORE(backup), 200, "{'data':{'restored':1}}");
    EXPECT(GET("/medications"), 200, "{'data':{'records':[{'externalId':'0x12568db80'}]}}");
}

Test(backup, cut_off_or_damaged_file_restores_nothing)
{
    send_history();
    const char *backup = GET("/backup")->body;
    actor = "bob";
    for (size_t size = 0; size < strlen(backup) - 1; size += 97)
        EXPECT_ERROR(RESTORE(text_of("%.*s", (int)size, backup)), 422, "validation_failed");
    EXPECT_ISSUE(RESTORE(replaced(backup, "{\"end\":true,\"count\":8}", "")), "",
                 "incomplete_backup");
    EXPECT_ISSUE(RESTORE(replaced(backup, "\"count\":8", "\"count\":9")), "", "incomplete_backup");
    EXPECT_ISSUE(RESTORE(replaced(backup, "backup\",\"version\":1", "backup\",\"version\":2")), "",
                 "unsupported_version");
    EXPECT(GET("/changes"), 200, "{'data':{'changes':[]}}");
    EXPECT(RESTORE(backup), 200, "{'data':{'restored':8}}");
}

Test(backup, restore_changes_nothing_that_exists_and_doubles_no_identity)
{
    send_history();
    const char *backup = GET("/backup")->body;
    actor = "bob";
    const char *own =
        text_at(POST("/medications", "{'name':'Own','externalId':'m'}"), "/data/record/id");
    EXPECT(
        POST("/ingest/deletions", "{'entries':[{'kind':'measurement','type':'t','externalId':1}]}"),
        200, "{}");
    EXPECT(RESTORE(backup), 200, "{'data':{'restored':6,'kept':2}}");
    EXPECT(GET("/intakes?medicationId=%s", own), 200,
           "{'data':{'records':[{'externalId':'kept'}]}}");
    EXPECT(GET("/medications/%s", own), 200, "{'data':{'name':'Own'}}");
    cr_assert_eq(count_of("/measurements"), 0);
}

Test(backup, size_is_no_limit)
{
    for (int day = 1; day <= 2; day++) {
        const char *row = text_of("A,2026-03-0%dT08:00:00Z,%s\n", day, repeated("n", 8000));
        EXPECT(HTTP("POST", "/import",
                    .raw = text_of("medication,takenAt,note\n%s", repeated(row, 2200))),
               200, "{}");
    }
    const char *backup = GET("/backup")->body;
    cr_assert_gt(strlen(backup), 32 << 20);
    EXPECT(HTTP("POST", "/restore", .raw = backup, .actor = "bob"), 200,
           "{'data':{'restored':4401}}");
}

Test(backup, erasure_removes_one_account_with_its_tokens_and_cursors)
{
    send_history();
    const char *bound = make_token("--actor alice --scope read");
    const char *cursor = text_at(HTTP("GET", "/changes", .token = bound), "/data/cursor");
    EXPECT(HTTP("POST", "/medications", "{'name':'B','externalId':'m'}", .actor = "bob"), 201,
           "{}");
    EXPECT(DELETE("/account"), 200, "{}");
    EXPECT_ERROR(HTTP("GET", "/changes", .token = bound), 401, "unauthorized");
    const char *fresh =
        text_at(EXPECT(GET("/changes"), 200, "{'data':{'changes':[]}}"), "/data/cursor");
    EXPECT_ERROR(POST("/medications", "{'name':'Old name','externalId':'m'}"), 410, "erased");
    EXPECT(POST("/medications", "{'name':'Old name','externalId':'new'}"), 201, "{}");
    EXPECT_ERROR(GET("/changes?since=%s", cursor), 410, "cursor_expired");
    EXPECT(GET("/changes?since=%s", fresh), 200, "{}");
    EXPECT(HTTP("GET", "/medications", .actor = "bob"), 200, "{'data':{'records':[{}]}}");
}
