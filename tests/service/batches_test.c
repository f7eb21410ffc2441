#include "support/harness.h"

SERVICE_SUITE(batch);

static const char *dose(int number)
{
    return text_of("{'medication':{'externalId':'A'},'externalId':'d%d','takenAt':'%s'}", number,
                   instant_format(number * DAY_MS).text);
}

static const char *outbox(int first, int count, int step, const char *last)
{
    auto_buffer entries = {0};
    for (int i = 0; i < count; i++)
        buffer_format(&entries, "%s,", dose(first + i * step));
    return text_of("{'entries':[%s%s]}", entries.data, last);
}

Test(batch, one_bad_entry_of_five_hundred_costs_only_itself)
{
    const char *const bad[] = {
        "{'medicationId':'m','externalId':'x','takenAt':'noon'}",
        "7",
        "1e999",
        "{'medicationId':'m','externalId':' ','takenAt':'2026-03-01T08:00:00Z'}",
        "{'medicationId':'m','externalId':'x','takenAt':'2026-03-01T08:00:00Z','note':'\\ud83d'}",
        text_of("{'medicationId':'m','externalId':'%s','takenAt':'2026-03-01T08:00:00Z'}",
                repeated("x", 256))};
    medication("A");
    for (int i = 0; i < (int)COUNT(bad); i++)
        EXPECT(POST("/ingest/intakes", "%s", outbox(i * 500, 499, 1, bad[i])), 200,
               "{'data':{'processed':500,'counts':{'inserted':499,'skipped':1}}}");
    EXPECT_ISSUE(POST("/ingest/intakes", "{'entries':[%s0]}", repeated("0,", 1000)), "entries",
                 "too_long");
}

Test(batch, entries_are_answered_in_order_as_if_sent_one_after_another)
{
    medication("A");
    EXPECT(POST("/ingest/intakes",
                "{'entries':[%s,%s,{'medicationId':'null','externalId':''},"
                "{'medication':{'externalId':'A'},'externalId':'d1','revision':1,"
                "'takenAt':'2026-03-01T08:00:00Z'},%s,{'medication':{'externalId':'B'},"
                "'externalId':'d2','takenAt':'2026-03-01T08:00:00Z'},"
                "{'medication':{'externalId':'A'},'externalId':'d3',"
                "'takenAt':'2999-03-01T08:00:00Z'},{'medication':{'externalId':'A'},"
                "'externalId':'d4'}]}",
                dose(1), dose(1), dose(1)),
           200,
           "{'data':{'entries':[{'index':0,'status':'inserted'},{'status':'duplicate'},"
           "{'status':'skipped','reason':'unstable_external_id','shape':'placeholder'},"
           "{'status':'updated'},{'status':'stale'},"
           "{'status':'failed','reason':'medication_not_found'},"
           "{'status':'failed','reason':'in_future'},{'status':'skipped','reason':'invalid'}]}}");
    log_with("\"external_id_rejected\":2,\"external_id_shapes\":\"blank,placeholder\","
             "\"external_id_surface\":\"POST /ingest/intakes\"");
    EXPECT(POST("/ingest/deletions",
                "{'entries':[{'kind':'medication','source':'s','externalId':'A'},"
                "{'kind':'measurement','externalId':1}]}"),
           200, "{'data':{'counts':{'skipped':2}}}");
    EXPECT(POST("/ingest/measurements", "{'entries':[]}"), 200,
           "{'data':{'processed':0,'entries':[]}}");
}

Test(batch, overlapping_outboxes_in_opposite_order_land_each_dose_once)
{
    medication("A");
    const struct replica *other = start_replica("");
    struct request requests[6];
    for (size_t i = 0; i < COUNT(requests); i++)
        requests[i] =
            (struct request){"POST", "/ingest/intakes",
                             i % 2 ? outbox(300, 200, -1, dose(100)) : outbox(0, 200, 1, dose(200)),
                             .replica = i % 2 ? other : replica};
    const struct answer **answers = at_once(requests, COUNT(requests));
    int64_t inserted = 0;
    for (size_t i = 0; i < COUNT(requests); i++)
        inserted += integer_at(answers[i], "/data/counts/inserted");
    cr_assert(inserted == 301 && count_of("/intakes") == 301);
}

Test(batch, database_failure_is_a_503_with_nothing_written_or_kept)
{
    use_private_site();
    medication("A");
    sql("ALTER TABLE record ADD CONSTRAINT trap CHECK (born <> 8)");
    const struct request request = {"POST", "/ingest/intakes", outbox(0, 9, 1, dose(9)),
                                    .header = "Idempotency-Key: k"};
    EXPECT_HAS(EXPECT(http(request), 503, "{'data':null,'meta':{'retryable':true}}")->headers,
               "Retry-After: ");
    sql("ALTER TABLE record DROP CONSTRAINT trap");
    EXPECT(http(request), 200, "{'data':{'counts':{'inserted':10}}}");
}

Test(batch, slow_write_is_not_missed_by_the_feed_and_its_key_is_in_progress_meanwhile)
{
    use_private_site();
    medication("A");
    const char *cursor = text_at(GET("/changes"), "/data/cursor");
    sql("CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS "
        "'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';CREATE TRIGGER stall AFTER "
        "INSERT ON record FOR EACH ROW WHEN (NEW.at = 0) EXECUTE FUNCTION stall();SELECT "
        "pg_advisory_lock(1)");
    const struct request keyed = {"POST", "/ingest/bridge", dose(0),
                                  .header = "Idempotency-Key: k"};
    struct background *slow = in_background(keyed);
    while (!*sql("SELECT 1 FROM pg_locks l JOIN pg_database d ON d.oid = l.database WHERE "
                 "datname = current_database() AND locktype = 'advisory' AND NOT granted"))
        pause_ms(10);
    struct background *later = in_background((struct request){"POST", "/ingest/bridge", dose(1)});
    EXPECT_ERROR(http(keyed), 409, "in_progress");
    cursor = text_at(EXPECT(GET("/changes?since=%s", cursor), 200, "{'data':{'changes':[]}}"),
                     "/data/cursor");
    sql("SELECT pg_advisory_unlock(1)");
    EXPECT_STATUS(await_answer(slow), 201, "inserted");
    EXPECT_STATUS(await_answer(later), 201, "inserted");
    EXPECT(GET("/changes?since=%s", cursor), 200,
           "{'data':{'changes':[{'record':{'externalId':'d0'}},{'record':{'externalId':'d1'}}]}}");
}

Test(batch, idempotency_key_replays_the_first_answer_for_the_same_request_only)
{
    const char *body = "{'name':'A','externalId':'A'}";
    const struct answer *first = HTTP("POST", "/medications", body, .header = "Idempotency-Key: k");
    const struct answer *again =
        EXPECT(HTTP("POST", "/medications", body, .header = "Idempotency-Key: \"k\" "), 201, "{}");
    cr_assert_str_eq(again->body, first->body);
    EXPECT_HAS(again->headers, "Idempotent-Replayed: true");
    EXPECT_ERROR(HTTP("POST", "/medications", "{'name':'B','externalId':'B'}",
                      .header = "Idempotency-Key: k"),
                 422, "key_reuse_different_args");
    EXPECT_ERROR(HTTP("POST", "/medications?x", body, .header = "Idempotency-Key: k"), 422,
                 "key_reuse_different_args");
    EXPECT_LACKS(
        EXPECT(HTTP("POST", "/medications", body, .header = "Idempotency-Key: k", .actor = "bob"),
               201, "{}")
            ->headers,
        "Replayed");
    EXPECT_ISSUE(HTTP("POST", "/medications", "{'name':'A'}", .header = "Idempotency-Key: j"),
                 "externalId", "identity_required");
    EXPECT(POST("/idempotency", "{'op':'get','method':'header','key':'k'}"), 200, "{'data':null}");

    const char *const invalid[] = {"Idempotency-Key;", "Idempotency-Key: \"\"",
                                   "Idempotency-Key: a\r\nIdempotency-Key: a",
                                   text_of("Idempotency-Key: %s", repeated("k", 256))};
    for (size_t i = 0; i < COUNT(invalid); i++)
        EXPECT_ERROR(HTTP("POST", "/medications", body, .header = invalid[i]), 400,
                     "invalid_idempotency_key");
}

Test(batch, answer_with_a_failed_entry_is_not_kept_and_a_replayed_patch_undoes_nothing)
{
    const struct request request = {"POST", "/ingest/intakes", outbox(0, 1, 1, dose(1)),
                                    .header = "Idempotency-Key: k"};
    EXPECT(http(request), 200, "{'data':{'counts':{'failed':2}}}");
    const char *path = text_of("/medications/%s", medication("A"));
    cr_assert_str_eq(EXPECT(http(request), 200, "{'data':{'counts':{'inserted':2}}}")->body,
                     http(request)->body);

    const struct request patch = {"PATCH", path, "{'dose':'old'}", .header = "Idempotency-Key: p"};
    EXPECT(http(patch), 200, "{}");
    EXPECT(PATCH(path, "{'dose':'new'}"), 200, "{}");
    EXPECT(http(patch), 200, "{'data':{'dose':'old'}}");
    EXPECT(HTTP("GET", path), 200, "{'data':{'dose':'new'}}");
}
