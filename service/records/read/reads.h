/* Methods that read: one record, its history, a list, the change feed. */
#pragma once

#include "call/call.h"
#include "records/ledger/ledger.h"

void reads_one(struct call *call, struct ledger *ledger);
void reads_history(struct call *call, struct ledger *ledger);
void reads_list(struct call *call, struct ledger *ledger);
void reads_feed(struct call *call, struct ledger *ledger);

/* How long a call that has ended would wait for a change: 0 unless it is the feed's, and found
 * none. `counter` is then the account's. */
int64_t reads_feed_patience(const struct call *call, int64_t *counter);
