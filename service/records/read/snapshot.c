#include "records/read/snapshot.h"

#include "call/call.h"
#include "store/recovery.h"

#include <endian.h>
#include <sys/param.h>

static int64_t account_column(struct ledger *ledger, int column)
{
    db_sync(ledger->db);
    ledger->floor = db_state(ledger->db)->recovered_us;
    return rows_integer(ledger->account_row, 0, column);
}

int64_t snapshot_counter(struct ledger *ledger)
{
    return account_column(ledger, SNAPSHOT_ROW_LAST_CHANGE);
}

int64_t snapshot_erased_at(struct ledger *ledger)
{
    return account_column(ledger, SNAPSHOT_ROW_ERASED);
}

static bool was_skipped(struct ledger *ledger, int64_t change)
{
    struct bytes skipped = rows_bytes(ledger->account_row, 0, SNAPSHOT_ROW_SKIPPED);
    uint64_t range[2];
    for (size_t at = 0; at + sizeof range <= skipped.size; at += sizeof range) {
        memcpy(range, skipped.data + at, sizeof range);
        if (change > (int64_t)be64toh(range[0]) && change < (int64_t)be64toh(range[1]))
            return true;
    }
    return false;
}

enum change_standing snapshot_place_change(struct ledger *ledger, int64_t change)
{
    if (change < snapshot_erased_at(ledger))
        return CHANGE_ERASED;
    if (change <= snapshot_counter(ledger))
        return was_skipped(ledger, change) ? CHANGE_LOST : CHANGE_KNOWN;
    /* Further ahead are the numbers after a recovery that was not this database's, but a drill's.
     */
    int64_t reach = MAX(snapshot_counter(ledger), ledger->floor) + RECOVERY_GAP_US / 2;
    return change < ledger->floor || change >= reach ? CHANGE_LOST : CHANGE_AHEAD;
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
