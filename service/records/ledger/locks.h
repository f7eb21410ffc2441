/* The account's row. Its lock gives exactly-once writes and a change feed in commit order. */
#pragma once

#include "records/ledger/ledger.h"

/* Begins a transaction and queues the locking of the accounts, which must be in hash order. With a
 * `wait_ms` of 0 those that are locked elsewhere are skipped. Otherwise there must be only one, and
 * the transaction fails as contended if it is not free by then. */
void locks_send(struct ledgers ledgers, int64_t wait_ms, struct rows **locked);

/* After the next db_sync: gives each ledger its counter, or discards it if it was skipped. */
void locks_finish(struct ledgers ledgers, const struct rows *locked);
