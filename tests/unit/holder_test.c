#include "support/harness.h"

#include "claims/holder.h"

Test(holder, lease_counts_from_the_first_claim_that_may_have_been_granted)
{
    struct holder holder = {1000};
    holder_hear(&holder, OP_CLAIM, VERDICT_UNAVAILABLE, 100, 600);
    holder_hear(&holder, OP_CLAIM, VERDICT_CLAIMED, 700, 710);
    cr_assert(holder.stage == HOLDER_WORKING && holder.op == OP_HEARTBEAT);
    cr_assert(holder.renewed_at == 100 && holder.due_at == 300);
}

Test(holder, renewals_go_on_through_silence_and_end_when_the_key_is_lost)
{
    struct holder holder = {1000};
    holder_hear(&holder, OP_CLAIM, VERDICT_CLAIMED, 100, 110);
    holder_hear(&holder, OP_HEARTBEAT, VERDICT_UNAVAILABLE, 300, 400);
    cr_assert(holder_has_call(&holder) && holder.renewed_at == 100 && holder.due_at < 500);
    holder_hear(&holder, OP_HEARTBEAT, VERDICT_RENEWED, 460, 470);
    cr_assert_eq(holder.renewed_at, 460);
    holder_hear(&holder, OP_HEARTBEAT, VERDICT_CLAIM_LOST, 660, 670);
    cr_assert_eq(holder.stage, HOLDER_LOST);
}

Test(holder, ending_is_repeated_for_its_patience_and_a_late_renewal_changes_nothing)
{
    struct holder holder = {1000};
    holder_hear(&holder, OP_CLAIM, VERDICT_CLAIMED, 100, 110);
    holder_finish(&holder, OP_PUT, 500, 200);
    holder_hear(&holder, OP_HEARTBEAT, VERDICT_RENEWED, 190, 210);
    holder_hear(&holder, OP_PUT, VERDICT_UNAVAILABLE, 210, 300);
    cr_assert(holder.stage == HOLDER_FINISHING && holder.op == OP_PUT);
    holder_hear(&holder, OP_PUT, VERDICT_UNAVAILABLE, 330, 710);
    cr_assert_eq(holder.stage, HOLDER_DONE);
}

Test(holder, only_a_claim_that_may_have_been_granted_is_released)
{
    for (int was_sent = 0; was_sent < 2; was_sent++) {
        struct holder holder = {1000};
        holder_hear(&holder, OP_CLAIM, was_sent ? VERDICT_UNAVAILABLE : VERDICT_UNDECIDED, 1, 2);
        holder_finish(&holder, OP_RELEASE, 500, 3);
        cr_assert_eq(holder_has_call(&holder), was_sent);
    }
}
