/* How a write names its parent: by id, by identity or by name. */
#pragma once

#include "records/write/write.h"

/* Tells the ledger what naming_find_parent will need. */
void naming_prepare(struct ledger *ledger, struct write *write);

/* Sets the write's parentage. False, with the problem set, if it names none that can be used. */
bool naming_find_parent(struct ledger *ledger, struct write *write);
