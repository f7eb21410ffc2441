/* The entries that this replica has lately granted, so that a holder's put needs no read and no new
 * label. It answers nothing: the put is written only if the row still has the version that is noted
 * here, and is otherwise read like any call. Any thread may call. */
#pragma once

#include "claims/claim_call.h"

struct grants;

struct grants *grants_new(void);

/* After the commit of any call. A grant or a renewal is kept, and may push another out. */
void grants_note(struct grants *grants, const struct claim_call *claim);

/* Fills in `stored`, `place` and `label_key_id`, and forgets them. False if the key is not there.
 */
bool grants_take(struct grants *grants, struct claim_call *claim);
