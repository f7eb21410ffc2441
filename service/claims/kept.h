/* The answer that is kept under a call's Idempotency-Key. It is stored in the same transaction as
 * the call's work, so the two commit together. If another caller has taken the entry meanwhile,
 * that transaction fails. */
#pragma once

#include "call/call.h"
#include "claims/envelope.h"

struct kept {
    struct claim_call claim; /* A put, for envelope_read and then envelope_replace. */
    bool wanted;             /* The call has a key. Otherwise the rest means nothing. */
    bool stored; /* Set it once the transaction that replaced the entry has committed. */
    struct buffer answer;
};

/* Must come before anything changes the call's arguments, which make the fingerprint. */
void kept_init(struct kept *kept, const struct call *call);
void kept_free(struct kept *kept);

/* Whether two calls have one key, and if so, what the later gets while the earlier runs. */
enum verdict kept_clash(const struct kept *earlier, const struct kept *later);

/* After a read. True if the entry answers the call, whose outcome is then set. */
bool kept_answers(struct kept *kept, struct call *call, struct db *db);

/* Makes the call's outcome the payload of the put. */
void kept_take_answer(struct kept *kept, const struct call *call);
