/* Keeps a database's default privileges off Semel's tables: whoever may delete an entry can make a
 * job run again. Both functions run inside the caller's transaction. */
#pragma once

#include "store/db.h"

/* Takes back what the default privileges give, from all tables or from those that this transaction
 * has made. */
void privileges_revoke_defaults(struct db *db, bool from_all);

/* Gives the tables that this transaction has made to the roles that may write entries. */
void privileges_extend(struct db *db);
