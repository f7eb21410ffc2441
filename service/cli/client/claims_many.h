/* `semel claims resolve --all` and `--from`. */
#pragma once

#include "cli/client/claims_session.h"

/* The session's body has what every resolve says. */
char *claims_resolve_many(struct claims_session *session);
