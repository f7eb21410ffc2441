#include "files/backup/account.h"

#include "access/calls.h"
#include "call/stream.h"
#include "claims/erasure.h"
#include "files/backup/backup.h"

void account_backup(struct call *call, struct ledger *ledger)
{
    struct spool *spool = stream_open(call);
    audit_event(&call->exchange->audit, "backup");
    backup_write(ledger, spool);
    stream_answer(call, spool, "application/x-ndjson", NULL);
}

static void account_restore(struct submission *submission)
{
    struct call *call = submission->call;
    struct ledger *ledger = submission->ledger;
    struct spool *spool = call->exchange->upload;
    struct restore_report report = {0};
    auto_issues issues = {0};
    audit_event(&call->exchange->audit, "restore");
    stream_watch(call, spool);
    bool whole = spool_rewind(spool) && restore_read(ledger, spool, &report, &issues);
    spool_watch(spool, NULL, NULL);
    if (spool_fault(spool))
        stream_refuse(call, spool);
    else if (!whole)
        outcome_invalid(&call->outcome, &issues);
    else
        outcome_succeed(&call->outcome, 200,
                        json_pack("{sI sI}", "restored", (json_int_t)report.restored, "kept",
                                  (json_int_t)report.kept));
    ledger->discarded = call->outcome.problem != NULL;
}

static void account_erase(struct submission *submission)
{
    struct call *call = submission->call;
    struct ledger *ledger = submission->ledger;
    if (json_get_flag(call->args, "claims") &&
        principal_limits_methods(&call->exchange->principal)) {
        outcome_explain(&call->outcome, &problem_forbidden,
                        "This token may use only some claim methods, so it may not wipe them all.");
        ledger->discarded = true;
        return;
    }
    outcome_succeed(&call->outcome, 200, json_pack("{sb}", "erased", true));
    if (call->dry_run)
        return;
    ledger_erase(ledger);
    erasure_wipe_answers(ledger->db, ledger->vault, &call->account);
    if (json_get_flag(call->args, "claims"))
        erasure_wipe_claims(ledger->db, ledger->vault, call->exchange->principal.tenant,
                            &call->account);
    tokens_revoke_bound(call, ledger->db);
    audit_event(&call->exchange->audit, "erasure");
}

const struct write_stages restore_stages = {.run = account_restore};

const struct write_stages erase_stages = {.run = account_erase};
