/* Each answer about finding and settling claims, so that it is checked against the description.
 * The rules themselves are tested on both doors, in tests/clients. */
#include "support/harness.h"

SERVICE_SUITE(settling);

#define HOLDER ",'claimToken':'first-holder-0123456789'"
#define NOTHING "%s", ""

/* Leaves the key with an unknown outcome, and gives the member that a resolve needs. */
static const char *stuck_version(const char *key)
{
    EXPECT(OP("claim", key, HOLDER ",'onLapse':'hold','leaseMs':1,'holder':'pod','checkpoint':1"),
           201, "{'data':{'attempt':1,'onLapse':'hold'}}");
    pause_ms(5);
    const struct answer *stuck = EXPECT_ERROR(OP("get", key, NOTHING), 409, "outcome_unknown");
    return text_of(",'version':'%s'", text_at(stuck, "/details/version"));
}

Test(settling, stuck_claim_is_found_inspected_and_resolved_as_done)
{
    token = make_token(text_of("--tenant %s --scope idempotency,claims", tenant));
    EXPECT(OP("inspect", "k", NOTHING), 200, "{'data':{'state':'absent'}}");
    const char *version = stuck_version("k");
    EXPECT(OP("claim", "running", NOTHING), 201, "{}");
    const struct answer *page =
        EXPECT(GET("/claims?limit=1"), 200,
               "{'data':{'claims':[{'key':'k','state':'outcome_unknown'%s}]}}", version);
    EXPECT(GET("/claims?cursor=%s", text_at(page, "/data/cursor")), 200,
           "{'data':{'claims':[{'key':'running','holder':null}],'cursor':null}}");
    EXPECT(OP("inspect", "k", NOTHING), 200, "{'data':{'holder':'pod','checkpoint':1}}");

    EXPECT(OP("resolve", "k", "%s,'outcome':'done','result':0.10,'reason':'seen'", version), 200,
           "{'data':{'state':'completed','resolution':{'outcome':'done','reason':'seen'}}}");
    EXPECT_HAS(OP("inspect", "k", NOTHING)->body, "\"result\":0.10");
    EXPECT(OP("resolve", "k", "%s,'outcome':'not_done'", version), 409,
           "{'meta':{'errorCode':'not_resolvable'},'details':{'state':'completed'}}");
    EXPECT(GET("/claims?state=completed&actorId=%s", actor), 200,
           "{'data':{'claims':[{'key':'k'}]}}");
}

Test(settling, reopened_claim_is_granted_again_and_may_omit_its_result)
{
    const char *version = stuck_version("k");
    EXPECT(OP("resolve", "k", "%s,'outcome':'not_done'", version), 200,
           "{'data':{'state':'absent'}}");
    EXPECT(OP("inspect", "k", NOTHING), 200, "{'data':{'state':'absent','checkpoint':1}}");
    EXPECT(OP("claim", "k", HOLDER), 201, "{'data':{'attempt':2,'checkpoint':1}}");
    EXPECT(OP("put", "k", HOLDER ",'resultOmitted':true"), 201, "{'data':{'resultOmitted':true}}");
    EXPECT(OP("inspect", "k", NOTHING), 200, "{'data':{'resultOmitted':true}}");
    EXPECT(DELETE("/account?claims=true"), 200, "{}");
    EXPECT_ERROR(OP("get", "k", NOTHING), 410, "erased");
}

Test(settling, batch_has_each_answer_with_its_status)
{
    const char *version = stuck_version("k");
    const char *calls = text_of("{'op':'get',@},{'op':'inspect',@},"
                                "{'op':'resolve',@%s,'outcome':'not_done'},{'op':'get',@},"
                                "{'op':'claim',@" HOLDER "},{'op':'heartbeat',@" HOLDER "},"
                                "{'op':'put',@,'result':1" HOLDER "},{'op':'claim',@,'waitMs':1},"
                                "{'op':'release',@" HOLDER "},{'op':'invalidate',@}",
                                version);
    calls = replaced(calls, "@", "'method':'m','key':'k'");
    EXPECT(POST("/idempotency/batch", "{'calls':[%s]}", calls), 200,
           "{'data':{'results':[{'status':409},{'status':200},{'status':200},"
           "{'status':200,'data':null},{'status':201},{'status':200},{'status':201},"
           "{'status':422},{'data':{'released':false}},{'data':{'invalidated':true}}]}}");
}

Test(settling, the_summary_counts_what_is_unfinished)
{
    token = make_token("--scope idempotency,claims");
    EXPECT(OP("claim", "running", NOTHING), 201, "{}");
    EXPECT(GET("/claims/summary"), 200,
           "{'data':{'states':{'in_progress':{'count':1}},'groups':[{'method':'m','count':1}]}}");
}
