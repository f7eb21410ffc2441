/* /get, /query and /changes. The state is the account's change counter, as text. */
#pragma once

#include "call/call.h"
#include "records/ledger/ledger.h"

void jmap_get(struct call *call, struct ledger *ledger);
void jmap_query(struct call *call, struct ledger *ledger);
void jmap_changes(struct call *call, struct ledger *ledger);

json_t *jmap_state(int64_t counter);

/* Whether records of the kind can have a property of that name. */
bool jmap_is_property(const struct kind *kind, const char *name);
bool jmap_is_date(const struct kind *kind, const char *name);
