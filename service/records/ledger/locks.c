#include "records/ledger/locks.h"

enum {
    /* A row that someone else is creating cannot be skipped, so it is waited for, briefly. */
    CREATION_WAIT_MS = 10,
    OTHER_LOCK_WAIT_MS = 250,
};

static void send_for_each(struct ledgers ledgers, const struct query *query, struct rows **found)
{
    struct columns accounts = {0};
    for (size_t place = 0; place < ledgers.count; place++)
        columns_add(&accounts, PARAMS(param_integer((int64_t)place),
                                      param_bytes(BYTES_OF(ledgers.items[place].account))));
    ledgers_send_lookup(ledgers, query, &accounts, found);
}

void locks_send(struct ledgers ledgers, int64_t wait_ms, struct rows **locked)
{
    struct db *db = ledgers.items->db;
    db_begin(db, wait_ms ? wait_ms : CREATION_WAIT_MS);
    if (wait_ms) {
        db_send(db, &sql_account_lock, PARAMS(param_bytes(BYTES_OF(ledgers.items->account))),
                locked);
    } else {
        send_for_each(ledgers, &sql_account_create_many, NULL);
        send_for_each(ledgers, &sql_account_lock_many, locked);
    }
    db_send(db, &sql_guard_transaction, PARAMS(param_integer(OTHER_LOCK_WAIT_MS)), NULL);
}

void locks_finish(struct ledgers ledgers, const struct rows *locked)
{
    for (size_t place = 0; place < ledgers.count; place++)
        ledgers.items[place].discarded = true;
    for (size_t row = 0; row < rows_count(locked); row++) {
        struct ledger *ledger = &ledgers.items[rows_integer(locked, row, ACCOUNT_ROW_PLACE)];
        ledger->discarded = false;
        ledger->counter = ledger->stored_counter = ledger->listed_counter =
            rows_integer(locked, row, ACCOUNT_ROW_LAST_CHANGE);
        ledger->floor = db_state(ledger->db)->recovered_us;
        ledger->erased = rows_integer(locked, row, ACCOUNT_ROW_ERASED);
        ledger->erased_at = rows_integer(locked, row, ACCOUNT_ROW_ERASED_AT);
    }
}
