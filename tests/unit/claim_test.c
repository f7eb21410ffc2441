#include "support/harness.h"

#include "claims/claim.h"

static const struct claim_request claim = {OP_CLAIM, .token = {true, {{1}}}, .ttl_ms = 1000};

Test(claim_rule, fence_rises_even_if_the_clock_has_gone_back)
{
    struct claim_entry vacated = {.fence = 9000000};
    cr_assert_eq(claim_decide(vacated, &claim, &(struct db_time){5000000}).entry.fence, 9000001);
}

Test(claim_rule, slow_insert_gets_a_new_fence_and_a_plain_repeat_does_not)
{
    struct claim_entry held =
        claim_decide((struct claim_entry){0}, &claim, &(struct db_time){1000000}).entry;
    struct claim_request again = claim;
    cr_assert_not(claim_decide(held, &again, &(struct db_time){2000000}).writes);
    again.needs_new_fence = true;
    struct decision decision = claim_decide(held, &again, &(struct db_time){2000000});
    cr_assert(decision.writes && decision.verdict == VERDICT_CLAIMED &&
              decision.entry.fence == 2000000);
}
