#include "support/harness.h"

SERVICE_SUITE(claim);

#define FIRST ",'claimToken':'first-holder-0123456789'"
#define SECOND ",'claimToken':'second-holder-0123456789'"
#define RETRY ",'onLapse':'retry'"
#define NOTHING "%s", ""

static int64_t fence_of(const struct answer *answer)
{
    return integer_at(EXPECT(answer, 201, "{}"), "/data/fence");
}

Test(claim, first_caller_runs_and_later_ones_get_its_result)
{
    EXPECT(OP("get", "k", NOTHING), 200, "{'data':null,'error':null}");
    const struct answer *claimed =
        EXPECT(OP("claim", "k", ",'args':{'n':1}"), 201, "{'data':{'state':'claimed'}}");
    EXPECT_HAS(EXPECT_ERROR(OP("claim", "k", NOTHING), 409, "in_progress")->headers,
               "Retry-After: ");
    EXPECT_ERROR(OP("get", "k", NOTHING), 409, "in_progress");
    EXPECT_ERROR(OP("put", "k", ",'result':0"), 409, "in_progress");
    const char *holder = text_of(",'claimToken':'%s'", text_at(claimed, "/data/claimToken"));
    const struct answer *put =
        EXPECT(OP("put", "k", "%s,'result':7", holder), 201, "{'data':{'replayed':false}}");
    cr_assert_eq(fence_of(put), fence_of(claimed));

    const char *first =
        text_of("{'data':{'state':'completed','result':7,'replayed':true,'expiresAt':'%s'}}",
                text_at(put, "/data/expiresAt"));
    EXPECT_HAS(EXPECT(OP("claim", "k", NOTHING), 200, "%s", first)->headers,
               "Idempotent-Replayed: true");
    EXPECT(OP("put", "k", ",'result':8,'ttlMs':999999999"), 200, "%s", first);
    EXPECT(OP("put", "k", "%s,'result':8", holder), 200, "%s", first);
}

Test(claim, lapsed_lease_is_taken_over_once_with_a_higher_fence_and_the_checkpoint)
{
    int64_t fence = fence_of(OP("claim", "k", FIRST RETRY));
    EXPECT_ERROR(OP("claim", "k", SECOND), 409, "in_progress");
    EXPECT(OP("heartbeat", "k", FIRST ",'leaseMs':1,'checkpoint':{'step':2.50}"), 200,
           "{'data':{'state':'claimed'}}");
    pause_ms(5);
    EXPECT(OP("get", "k", NOTHING), 200, "{'data':null}");
    const struct answer *takeover = OP("claim", "k", SECOND);
    cr_assert_gt(fence_of(takeover), fence);
    EXPECT_HAS(takeover->body, "\"checkpoint\":{\"step\":2.50}");
    EXPECT_ERROR(OP("claim", "k", NOTHING), 409, "in_progress");
    EXPECT_ERROR(OP("heartbeat", "k", FIRST), 409, "claim_lost");
    EXPECT_ERROR(OP("put", "k", FIRST ",'result':1"), 409, "claim_lost");
    EXPECT(OP("release", "k", FIRST), 200, "{'data':{'released':false}}");
}

Test(claim, late_holder_may_finish_while_nobody_has_taken_over)
{
    fence_of(OP("claim", "k", FIRST ",'leaseMs':1"));
    pause_ms(5);
    EXPECT(OP("heartbeat", "k", FIRST), 200, "{}");
    pause_ms(5);
    EXPECT(OP("put", "k", FIRST ",'result':1"), 201, "{}");
}

Test(claim, repeating_a_claim_with_its_own_token_gives_the_same_claim)
{
    cr_assert_str_eq(EXPECT(OP("claim", "k", FIRST), 201, "{}")->body,
                     OP("claim", "k", FIRST)->body);
    EXPECT_ISSUE(OP("claim", "j", ",'claimToken':'short'"), "claimToken", "too_short");
}

Test(claim, zero_and_negative_durations_are_refused)
{
    EXPECT_ISSUE(OP("claim", "k", ",'leaseMs':0"), "leaseMs", "out_of_range");
    EXPECT_ISSUE(OP("claim", "k", ",'leaseMs':-1"), "leaseMs", "out_of_range");
    EXPECT_ISSUE(OP("put", "k", ",'result':1,'ttlMs':0"), "ttlMs", "out_of_range");
    EXPECT_ISSUE(OP("claim", "k", ",'waitMs':30001"), "waitMs", "out_of_range");
    EXPECT_ISSUE(POST("/gc", "{'olderThanMs':-1}"), "olderThanMs", "out_of_range");
}

Test(claim, held_claim_outlives_its_ttl_and_sweeps_until_it_is_settled)
{
    int64_t fence = fence_of(OP("claim", "k", FIRST ",'ttlMs':1"));
    EXPECT(OP("heartbeat", "k", FIRST ",'leaseMs':1,'checkpoint':'sent'"), 200, "{}");
    pause_ms(10);
    EXPECT(POST("/gc", NOTHING), 200, "{}");
    EXPECT(OP("claim", "k", ",'waitMs':30000"), 409,
           "{'meta':{'errorCode':'outcome_unknown','retryable':false},"
           "'details':{'fence':%lld,'checkpoint':'sent'}}",
           (long long)fence);
    EXPECT_ERROR(OP("get", "k", NOTHING), 409, "outcome_unknown");
    EXPECT(OP("put", "k", ",'result':'reconciled'"), 201, "{}");
}

Test(claim, retried_invalidate_with_a_fence_spares_the_next_entry)
{
    long long fence = fence_of(OP("put", "k", ",'result':1"));
    EXPECT(OP("invalidate", "k", ",'fence':%lld", fence), 200, "{'data':{'invalidated':true}}");
    cr_assert_gt(fence_of(OP("claim", "k", NOTHING)), fence);
    EXPECT(OP("invalidate", "k", ",'fence':%lld", fence), 200, "{'data':{'invalidated':false}}");
    EXPECT_ERROR(OP("get", "k", NOTHING), 409, "in_progress");
}

Test(claim, release_frees_the_key_for_any_args)
{
    int64_t fence = fence_of(OP("claim", "k", FIRST ",'args':1"));
    EXPECT(OP("release", "k", FIRST), 200, "{'data':{'released':true}}");
    EXPECT(OP("release", "k", FIRST), 200, "{'data':{'released':false}}");
    cr_assert_gt(fence_of(OP("claim", "k", ",'args':2")), fence);
}

Test(claim, late_put_and_takeover_have_exactly_one_winner)
{
    const struct replica *other = start_replica("");
    for (int i = 0; i < 25; i++) {
        const char *key = text_of("k%d", i);
        fence_of(OP("claim", key, FIRST RETRY ",'leaseMs':1"));
        pause_ms(2);
        const struct request race[] = {
            {"POST", "/idempotency",
             text_of("{'op':'put','method':'m','key':'%s','result':1" FIRST "}", key)},
            {"POST", "/idempotency",
             text_of("{'op':'claim','method':'m','key':'%s'" SECOND "}", key), .replica = other}};
        const struct answer **answers = at_once(race, 2);
        bool put_won = answers[0]->status == 201;
        cr_assert_eq(answers[1]->status, put_won ? 200 : 201);
        cr_assert_eq(OP("put", key, SECOND ",'result':2")->status, put_won ? 409 : 201);
        EXPECT(OP("get", key, NOTHING), 200, "{'data':{'result':%d}}", put_won ? 1 : 2);
    }
}

Test(claim, sixty_four_callers_on_one_replica_or_two_get_one_grant)
{
    const struct replica *both[] = {replica, start_replica("")};
    for (size_t round = 0; round < 4; round++) {
        struct request requests[64];
        const char *body = text_of("{%s,'method':'m','key':'k%zu'}",
                                   round < 2 ? "'op':'claim'" : "'op':'put','result':1", round);
        for (size_t i = 0; i < COUNT(requests); i++)
            requests[i] =
                (struct request){"POST", "/idempotency", body, .replica = both[i * round % 2]};
        const struct answer **answers = at_once(requests, COUNT(requests));
        int granted = 0;
        for (size_t i = 0; i < COUNT(requests); i++) {
            granted += answers[i]->status == 201;
            cr_assert(answers[i]->status == 201 || answers[i]->status == (round < 2 ? 409 : 200));
        }
        cr_assert_eq(granted, 1);
    }
}

Test(claim, waiter_on_another_replica_gets_the_result_or_its_turn)
{
    struct request wait = {"POST", "/idempotency",
                           "{'op':'claim','method':'m','key':'k','waitMs':30000" SECOND "}",
                           .replica = start_replica("")};
    fence_of(OP("claim", "k", FIRST));
    EXPECT_ERROR(OP("claim", "k", ",'waitMs':30"), 409, "in_progress");
    struct background *waiter = in_background(wait);
    pause_ms(100);
    EXPECT(OP("release", "k", FIRST), 200, "{}");
    EXPECT(await_answer(waiter), 201, "{'data':{'state':'claimed'}}");

    wait.json = "{'op':'claim','method':'m','key':'k','waitMs':30000}";
    waiter = in_background(wait);
    pause_ms(100);
    EXPECT(OP("put", "k", SECOND ",'result':5"), 201, "{}");
    EXPECT(await_answer(waiter), 200, "{'data':{'result':5}}");
}

Test(claim, other_args_are_refused_pending_or_finished_without_showing_the_result)
{
    fence_of(OP("claim", "k", FIRST ",'args':{'amount':10}"));
    for (int finished = 0; finished < 2; finished++) {
        EXPECT_ERROR(OP("claim", "k", ",'args':{'amount':20}"), 422, "key_reuse_different_args");
        EXPECT_ERROR(OP("put", "k", ",'args':{'amount':20},'result':0"), 422,
                     "key_reuse_different_args");
        EXPECT_LACKS(
            EXPECT_ERROR(OP("get", "k", ",'args':{'amount':20}"), 422, "key_reuse_different_args")
                ->body,
            "receipt");
        /* This put has no args, and the fingerprint stays. */
        EXPECT(OP("put", "k", FIRST ",'result':'receipt'"), finished ? 200 : 201, "{}");
    }
}

Test(claim, args_are_compared_by_meaning)
{
    fence_of(OP("put", "k",
                ",'result':1,'ignore':['/at'],'args':{'a':{'x':1,'y':9007199254740993},'at':1}"));
    EXPECT(OP("get", "k",
              ",'ignore':['/at'],'args':{'_traceContext':0,'at':2,'a':{'y':9007199254740993,"
              "'x':1.0}}"),
           200, "{'data':{'result':1}}");
    EXPECT_ERROR(OP("get", "k", ",'args':{'a':{'x':1,'y':9007199254740992}}"), 422,
                 "key_reuse_different_args");
    EXPECT_HAS(
        EXPECT_ISSUE(OP("get", "k", ",'args':[99999999999999999999]"), "args", "out_of_range")
            ->body,
        "string");
    fence_of(OP("put", "j", ",'result':1,'args':7"));
    EXPECT_ERROR(OP("get", "j", ",'requestFingerprint':'7'"), 422, "key_reuse_different_args");
}

Test(claim, turning_off_args_fingerprints_keeps_the_opaque_ones)
{
    restart_replica("--fingerprint-args=false");
    fence_of(OP("put", "k", ",'result':1,'args':1"));
    EXPECT(OP("get", "k", ",'args':2"), 200, "{'data':{'result':1}}");
    fence_of(OP("put", "j", ",'result':1,'requestFingerprint':'a'"));
    EXPECT_ERROR(OP("get", "j", ",'requestFingerprint':'b'"), 422, "key_reuse_different_args");
}

Test(claim, every_result_replays_byte_for_byte_even_after_a_restart)
{
    static const char *const results[] = {"0",
                                          "false",
                                          "\"\"",
                                          "[]",
                                          "{}",
                                          "null",
                                          "0.1",
                                          "1e2",
                                          "-0",
                                          "18446744073709551615",
                                          "{\"b\" : 1.50,\n\"a\":[1e999,\"\\u0000\\ud800\\/\"]}"};
    for (size_t i = 0; i < COUNT(results); i++)
        fence_of(OP("put", text_of("k%zu", i), ",'result': %s ", results[i]));
    restart_replica("");
    for (size_t i = 0; i < COUNT(results); i++)
        EXPECT_HAS(OP("get", text_of("k%zu", i), NOTHING)->body,
                   text_of("\"result\":%s,\"replayed\":true", results[i]));
}

Test(claim, methods_actors_tenants_and_splits_are_separate_entries)
{
    static const char *const names[][3] = {
        {"ab", "x", "c"}, {"a", "x", "bc"}, {"ab", "y", "c"}, {"b", "xa", "c"}, {"ab", "x", "1"}};
    const char *tokens[] = {token, make_token(text_of("--tenant %s2 --scope idempotency", tenant))};
    for (size_t i = 0; i < 2 * COUNT(names); i++)
        fence_of(HTTP("POST", "/idempotency",
                      text_of("{'op':'put','method':'%s','actorId':'%s','key':'%s','result':1}",
                              names[i / 2][0], names[i / 2][1], names[i / 2][2]),
                      .token = tokens[i % 2], .actor = ""));
}

Test(claim, expired_entry_neither_replays_nor_conflicts_and_fences_rise_across_sweeps)
{
    int64_t first = fence_of(OP("put", "k", ",'result':1,'args':1,'ttlMs':1"));
    pause_ms(5);
    EXPECT(OP("get", "k", ",'args':2"), 200, "{'data':null}");
    int64_t second = fence_of(OP("claim", "k", RETRY ",'args':2,'ttlMs':1,'leaseMs':1"));
    pause_ms(5);
    EXPECT(POST("/gc", "{}"), 200, "{'data':{'more':false}}");
    cr_assert(first < second && second < fence_of(OP("claim", "k", ",'args':3")));
}

Test(claim, result_beyond_the_cap_leaves_the_claim_held)
{
    fence_of(OP("claim", "k", FIRST));
    EXPECT_ERROR(OP("put", "k", FIRST ",'result':'%s'", repeated("x", (1 << 20) - 1)), 413,
                 "result_too_large");
    EXPECT_ERROR(OP("get", "k", NOTHING), 409, "in_progress");
    fence_of(OP("put", "k", FIRST ",'result':'%s'", repeated("x", (1 << 20) - 2)));
    cr_assert_eq(strlen(text_at(OP("get", "k", NOTHING), "/data/result")), (1 << 20) - 2);
}
