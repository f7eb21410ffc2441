/* Looks at Semel's backends from the server's side, where their own connections cannot. */
#pragma once

#include "store/db.h"

/* Ends the backends that this process has abandoned, and those of any replica that have waited too
 * long in mid-statement for their client: no setting of PostgreSQL's frees their locks. Tells the
 * pool which have gone, and whether commits are waiting for a standby. Returns when to look again
 * at the latest, in monotonic_ms: at once if it saw any work, and else before a stall that begins
 * now can pass its limit. */
int64_t watch_backends(struct db *db);

/* Whether this process has given no cause to look since then. It closes spare connections, and asks
 * the server nothing. */
bool watch_may_rest(struct db *db, int64_t since);
