/* What the holder of a key does: claim it, renew its lease, and tell it how the work ended. This is
 * the one place for those rules. It has no clock and sends nothing: local_holder.h drives it on a
 * replica's own workers, and the commands drive it over HTTP. */
#pragma once

#include "claims/claim.h"

enum holder_stage {
    HOLDER_IDLE, /* It has not claimed, or got no grant. It may claim again, or finish. */
    HOLDER_WORKING,
    HOLDER_LOST, /* The key is another's, or gone: the work should stop. */
    HOLDER_FINISHING,
    HOLDER_DONE,
};

/* Zero-initialised but for `lease_ms`. Times are by any one clock that does not jump. */
struct holder {
    int64_t lease_ms;
    enum holder_stage stage;
    bool may_hold;         /* Also while a claim's answer is lost. */
    int64_t renewed_at;    /* The lease is known to last for `lease_ms` from here. */
    int64_t failing_since; /* When the ending first got no answer, or 0. */

    /* The call to send next, while it is working or finishing. */
    enum claim_op op;
    int64_t due_at;

    /* Private. */
    int64_t patience_ms;
    int64_t pause_ms;
};

static inline bool holder_has_call(const struct holder *holder)
{
    return holder->stage == HOLDER_WORKING || holder->stage == HOLDER_FINISHING;
}

/* What became of a call: VERDICT_UNAVAILABLE if it may or may not have applied, and
 * VERDICT_UNDECIDED if it certainly has not. */
void holder_hear(struct holder *holder, enum claim_op op, enum verdict verdict, int64_t sent_at,
                 int64_t now);

/* Ends the renewals. `op` is OP_PUT, OP_FAIL or OP_RELEASE, and is repeated for `patience_ms` while
 * it gets no answer. A holder that cannot have the key is done at once. */
void holder_finish(struct holder *holder, enum claim_op op, int64_t patience_ms, int64_t now);

/* Lowers that patience, for a process that is asked to stop. */
void holder_hurry(struct holder *holder, int64_t patience_ms);
