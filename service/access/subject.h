/* Someone who has signed in at the issuer, as a principal. */
#pragma once

#include "access/jwt.h"
#include "call/principal.h"
#include "call/service.h"

/* Returns NULL, or a message that the caller frees. */
char *subject_check_settings(const struct settings *settings);

/* NULL if it may pass, and otherwise as jwt_verify. The principal is bound to `actor` if that is
 * not NULL and has made a grant to the subject, and otherwise to the subject. */
const struct problem *subject_find(struct db *db, const struct service *service, struct bytes token,
                                   const char *actor, int64_t since, struct principal *out);

/* For a refusal by subject_find after which a device must drop its copy of the account: the
 * `reason` that tells it so. NULL for any other. */
const char *subject_loss_reason(const struct problem *problem);

/* `erased_at` is that of the subject's account, or 0. */
static inline bool subject_was_erased(const struct sign_in *sign_in, int64_t erased_at)
{
    return erased_at > sign_in->issued_at;
}
