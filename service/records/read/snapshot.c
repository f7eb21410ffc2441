#include "records/read/snapshot.h"

#include "call/call.h"

static int64_t account_column(struct ledger *ledger, int column)
{
    db_sync(ledger->db);
    return rows_integer(ledger->account_row, 0, column);
}

int64_t snapshot_counter(struct ledger *ledger)
{
    return account_column(ledger, ACCOUNT_ROW_LAST_CHANGE);
}

int64_t snapshot_erased_at(struct ledger *ledger)
{
    return account_column(ledger, ACCOUNT_ROW_ERASED);
}

static void read_account(struct call *call, struct db *db)
{
    struct ledger ledger;
    ledger_init(&ledger, db, call_service(call)->vault, &call->account);
    db_begin_snapshot(db);
    db_send(db, &sql_account_read, PARAMS(param_bytes(BYTES_OF(call->account))),
            &ledger.account_row);
    call->method->read(call, &ledger);
    db_commit(db);
    if (ledger_fault(&ledger))
        outcome_fail(&call->outcome, ledger_fault(&ledger));
    rows_free(ledger.account_row);
    ledger_close(&ledger);
}

void snapshot_run(struct job *job, struct db *db)
{
    struct call *call = (struct call *)job;
    if (call->method->needs_client && call_client_is_gone(call))
        call_give_up(call);
    else
        read_account(call, db);
    call_finish(call);
}
