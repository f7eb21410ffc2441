/* Methods that make and revoke tokens. */
#pragma once

#include "access/forms.h"
#include "call/call.h"

/* Answers with a seed, which tokens_reveal turns into the secret. So a kept answer is of no use
 * without the calling token, even in a database that is not sealed. */
void tokens_create(struct call *call, struct db *db);
void tokens_reveal(struct call *call);

void tokens_revoke(struct call *call, struct db *db);

/* Revokes the tokens bound to the call's account, inside the caller's transaction. Returns how
 * many. */
size_t tokens_revoke_bound(struct call *call, struct db *db);
