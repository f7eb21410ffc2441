/* Grants, by which an account lets another subject act on it. There is at most one for each pair.
 */
#pragma once

#include "call/call.h"

enum {
    CARER_SCOPES = SCOPE_READ | SCOPE_WRITE | SCOPE_INGEST,
    CARERS_LIMIT = 100,
};

void carers_grant(struct call *call, struct db *db);
void carers_list(struct call *call, struct db *db);
void carers_revoke(struct call *call, struct db *db);

/* Removes the grants of and to the call's account, inside the caller's transaction. Returns how
 * many. */
size_t carers_erase(struct call *call, struct db *db);

/* Binds a signed-in principal to that actor, on the terms of its grant. NULL if there is one. */
const struct problem *carers_act_for(struct db *db, struct vault *vault, const char *actor,
                                     struct principal *principal);

/* A new object of a `carer_row`: actorId, subject, scopes, createdAt and expiresAt. NULL if its
 * cell will not open. */
json_t *carers_read(struct vault *vault, const struct rows *rows, size_t row);

/* What the grant allows this subject now. 0 once it has expired. */
unsigned carers_scopes(const json_t *grant, unsigned own_scopes);
