#include "support/harness.h"

#include <dirent.h>
#include <signal.h>
#include <unistd.h>

SERVICE_SUITE(storage);

Test(storage, dump_and_log_show_nothing_that_a_caller_sent)
{
    use_private_site();
    actor = "s3cr-actor";
    const char *bound = make_token("--actor s3cr-actor --scope read");
    EXPECT(POST("/idempotency", "{'op':'claim','method':'s3cr-m','key':'s3cr-k','args':'s3cr-a',"
                                "'claimToken':'s3cr-0123456789abcdef'}"),
           201, "{}");
    EXPECT(OP("put", "s3cr-j", ",'result':'s3cr-r'"), 201, "{}");
    EXPECT(POST("/idempotency", "{'s3cr"), 400, "{}");
    EXPECT(HTTP("POST", "/medications", "{'name':'s3cr-n','externalId':'s3cr-e'}",
                .header = "Idempotency-Key: s3cr-h"),
           201, "{}");
    EXPECT(POST("/ingest/bridge",
                "{'medicationName':'s3cr-n','idempotencyKey':'s3cr-i','note':'s3cr-o',"
                "'amount':731.137}"),
           201, "{}");
    EXPECT(POST("/measurements",
                "{'type':'s3cr-t','value':1,'unit':'s3cr-u','measuredAt':'2026-03-01T08:00:00Z',"
                "'source':'s3cr-s','externalId':'1'}"),
           201, "{}");
    EXPECT(POST("/medications", "{'name':'x','externalId':'<s3cr: 0x1>'}"), 422, "{}");
    EXPECT(GET("/s3cr?type=s3cr"), 404, "{}");
    EXPECT(HTTP("GET", "/intakes/s3cr", .token = bound), 404, "{}");
    stop_replica(replica);

    const char *places[] = {shell(NULL, "pg_dump \"$SEMEL_DATABASE_URL\""),
                            read_text(replica->log_path)};
    const char *secrets[] = {"s3cr", "73336372", "731.137", "3733312e313337", token, bound};
    EXPECT_HAS(places[0], "COPY public.envelope");
    EXPECT_HAS(places[1], "\"event\":\"claimed\"");
    for (size_t i = 0; i < 2 * COUNT(secrets); i++)
        EXPECT_LACKS(places[i % 2], secrets[i / 2]);
}

Test(storage, cell_from_another_row_or_under_a_missing_key_is_an_error_and_never_a_miss)
{
    static const char *const damages[] = {"(SELECT cell FROM envelope ORDER BY fence LIMIT 1)",
                                          "overlay(cell PLACING '\\x00000000' FROM 2)", "'\\x0031'",
                                          "NULL"};
    use_private_site();
    EXPECT(OP("put", "donor", ",'result':1"), 201, "{}");
    for (size_t i = 0; i < COUNT(damages); i++) {
        const char *key = text_of("k%zu", i);
        long long fence = integer_at(OP("put", key, ",'result':2"), "/data/fence");
        sql("UPDATE envelope SET cell = %s WHERE fence = %lld", damages[i], fence);
        EXPECT_ERROR(OP("claim", key, " "), 500, "unseal_failed");
        EXPECT_ERROR(OP("get", key, " "), 500, "unseal_failed");
        EXPECT_ERROR(OP("put", key, ",'result':3"), 500, "unseal_failed");
    }
    medication("A");
    medication("B");
    sql("UPDATE record SET cell = (SELECT cell FROM record WHERE born = 1) WHERE born = 2");
    EXPECT_ERROR(POST("/medications", "{'name':'B','externalId':'B'}"), 500, "unseal_failed");
    cr_assert_str_eq(sql("SELECT count(*) FROM record"), "2");
}

static void expect_no_start(const char *line, const char *reason)
{
    int status;
    EXPECT_HAS(shell(&status, "%s", line), reason);
    cr_assert_eq(status, 1);
}

Test(storage, start_is_refused_with_the_wrong_keyring_or_none_or_a_newer_schema)
{
    use_private_site();
    expect_no_start("export SEMEL_KEYRING=$SEMEL_KEYRING.other; semel keys init; semel serve",
                    "wrong keyring");
    expect_no_start("SEMEL_KEYRING= semel serve", "--unsealed");
    expect_no_start("SEMEL_KEYRING= semel serve --unsealed", "this database is sealed");
    expect_no_start("semel keys init", "File exists");
    sql("INSERT INTO schema_migration VALUES (9999)");
    expect_no_start("semel serve", "newer");
}

Test(storage, replicas_migrate_side_by_side)
{
    use_private_site();
    stop_replica(replica);
    sql("SET client_min_messages = error; DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    const char *output = shell(NULL, "for i in 1 2 3 4; do semel migrate & done | sort");
    const char *version = sql("SELECT max(version) FROM schema_migration");
    const char *line = text_of("{\"version\":%s,\"applied\":", version);
    cr_assert_str_eq(output,
                     text_of("%s%s%s}\n", repeated(text_of("%s0}\n", line), 3), line, version));
}

Test(storage, sweep_of_a_hundred_thousand_rows_spares_the_live_and_lets_claims_flow)
{
    use_private_site();
    restart_replica("--sweep=false");
    medication("Kept");
    sql("INSERT INTO envelope (key, version, fence, ttl_ms, lease_ms, state_at, kept_until, "
        "state) SELECT sha256(n::text::bytea), 0, 1, 1, 1, 1, n / 300, 3 FROM "
        "generate_series(1, 100000) n");
    EXPECT(OP("put", "recent", ",'result':1,'ttlMs':1"), 201, "{}");
    const struct request sweep = {"POST", "/gc", "{'olderThanMs':3600000}"};
    struct background *sweeps[] = {in_background(sweep), in_background(sweep)};
    for (int i = 0; i < 50; i++)
        EXPECT(OP("claim", text_of("k%d", i), ",'leaseMs':3600000"), 201, "{}");
    int64_t purged = integer_at(await_answer(sweeps[0]), "/data/purged") +
                     integer_at(await_answer(sweeps[1]), "/data/purged");
    EXPECT_HAS(shell(NULL, "semel gc"),
               text_of("{\"purged\":%lld,\"more\":false}", (long long)(100001 - purged)));
    cr_assert_leq(purged, 100000);
    cr_assert_str_eq(sql("SELECT count(*) FROM envelope"), "50");
    EXPECT_STATUS(POST("/medications", "{'name':'Kept','externalId':'Kept'}"), 200, "duplicate");
}

Test(storage, replay_only_reads)
{
    use_private_site();
    EXPECT(OP("put", "k", ",'result':1"), 201, "{}");
    const char *before = sql("SELECT (xmin, xmax, ctid)::text FROM envelope");
    EXPECT(OP("claim", "k", " "), 200, "{}");
    EXPECT(OP("put", "k", ",'result':1"), 200, "{}");
    cr_assert_str_eq(sql("SELECT (xmin, xmax, ctid)::text FROM envelope"), before);
}

Test(storage, locked_or_refused_row_holds_up_no_other_key_and_a_full_queue_is_a_503)
{
    use_private_site();
    restart_replica("--claim-workers 1 --database-timeout-ms 60000");
    EXPECT(OP("put", "locked", ",'result':1"), 201, "{}");
    sql("ALTER TABLE envelope ADD CHECK (ttl_ms <> 77)");
    sql("BEGIN; SELECT FROM envelope FOR UPDATE");
    struct background *stuck = in_background((struct request){
        "POST", "/idempotency", "{'op':'invalidate','method':'m','key':'locked'}"});
    struct request requests[40];
    for (size_t i = 0; i < COUNT(requests); i++)
        requests[i] = (struct request){
            "POST", "/idempotency",
            text_of("{'op':'claim','method':'m','key':'k%zu','ttlMs':%zu}", i, 60 + i)};
    const struct answer **answers = at_once(requests, COUNT(requests));
    for (size_t i = 0; i < COUNT(requests); i++)
        cr_assert_eq(answers[i]->status, 60 + i == 77 ? 503 : 201);
    sql("COMMIT");
    EXPECT(await_answer(stuck), 200, "{'data':{'invalidated':true}}");

    restart_replica("--claim-workers 1 --queue-depth 1 --database-timeout-ms 60000");
    sql("BEGIN; LOCK TABLE envelope");
    struct background *queued[3];
    for (size_t i = 0; i < COUNT(queued); i++)
        queued[i] = in_background(
            (struct request){"POST", "/idempotency", "{'op':'get','method':'m','key':'new'}"});
    log_with("\"status\":503");
    sql("COMMIT");
    for (size_t i = 0; i < COUNT(queued); i++) {
        const struct answer *answer = await_answer(queued[i]);
        cr_assert(answer->status == 200 || strstr(answer->headers, "Retry-After: "));
    }
}

static size_t open_descriptors(void)
{
    DIR *folder = opendir(text_of("/proc/%d/fd", replica->process));
    size_t count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static int start_waiting(const char *key)
{
    const char *body = text_of(
        "{\"op\":\"claim\",\"method\":\"m\",\"actorId\":\"alice\",\"key\":\"%s\",\"waitMs\":30000}",
        key);
    int client = raw_connect();
    raw_send(client, text_of("POST /idempotency HTTP/1.1\r\nHost: t\r\nAuthorization: Bearer %s\r\n"
                             "Content-Length: %zu\r\n\r\n%s",
                             token, strlen(body), body));
    return client;
}

/* tests/faults does the same over 100,000 keys, and watches memory too. */
Test(storage, waiters_that_disconnect_leave_nothing_behind_and_get_no_key)
{
    int clients[100];
    for (size_t i = 0; i < COUNT(clients); i++)
        EXPECT(OP("claim", text_of("k%zu", i), ",'claimToken':'holder-0123456789abcdef'"), 201,
               "{}");
    size_t before = open_descriptors();
    for (size_t i = 0; i < COUNT(clients); i++)
        clients[i] = start_waiting(text_of("k%zu", i));
    pause_ms(500);
    for (size_t i = 0; i < COUNT(clients); i++)
        close(clients[i]);
    EXPECT(OP("release", "k0", ",'claimToken':'holder-0123456789abcdef'"), 200, "{}");
    for (int tries = 0; tries < 1000 && open_descriptors() > before + 4; tries++)
        pause_ms(10);
    cr_assert_leq(open_descriptors(), before + 4);
    EXPECT(OP("claim", "k0", " "), 201, "{}");
}

Test(storage, sigterm_lets_requests_finish_and_ends_waits)
{
    EXPECT(OP("claim", "held", " "), 201, "{}");
    int waiter = start_waiting("held");
    int slow = raw_connect();
    raw_send(slow, text_of("POST /gc HTTP/1.1\r\nHost: t\r\nAuthorization: Bearer %s\r\n"
                           "Expect: 100-continue\r\nContent-Length: 2\r\n\r\n",
                           token));
    cr_assert_gt(read(slow, (char[64]){0}, 64), 0);
    kill(replica->process, SIGTERM);
    log_with("draining");
    raw_send(slow, "{}");
    EXPECT_HAS(raw_read(slow), "200 OK");
    EXPECT_HAS(raw_read(waiter), "in_progress");
    log_with("stopped");
}

Test(storage, running_replica_passes_over_a_foreign_keyring)
{
    use_private_site();
    EXPECT(OP("put", "k", ",'result':1"), 201, "{}");
    shell(
        NULL,
        "semel keys init --keyring $SEMEL_KEYRING.other && mv $SEMEL_KEYRING.other $SEMEL_KEYRING");
    log_with("none of the keys in use");
    EXPECT(OP("get", "k", " "), 200, "{'data':{'result':1}}");
}
