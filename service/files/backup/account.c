#include "files/backup/account.h"

#include "access/calls.h"
#include "access/carers.h"
#include "call/stream.h"
#include "claims/erasure.h"
#include "claims/unlabelled.h"
#include "files/backup/backup.h"
#include "records/ledger/erased.h"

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

static int64_t revoke_tokens(struct call *call, struct db *db)
{
    size_t before = call->revoked_hashes.size;
    size_t count = tokens_revoke_bound(call, db);
    if (call->dry_run)
        buffer_truncate(&call->revoked_hashes, before);
    return (int64_t)count;
}

/* A dry run does it all too, for its counts, and is rolled back. */
static void account_erase(struct submission *submission)
{
    struct call *call = submission->call;
    struct ledger *ledger = submission->ledger;
    const struct principal *caller = &call->exchange->principal;
    bool wipes_claims = !json_is_false(json_object_get(call->args, "claims"));
    if (wipes_claims && principal_limits_methods(caller)) {
        outcome_explain(&call->outcome, &problem_forbidden,
                        "This token may use only some claim methods, so it may not wipe them all. "
                        "Use another, or keep the claims with ?claims=false.");
        ledger->discarded = true;
        return;
    }
    int64_t records[KIND_COUNT] = {0};
    erased_remove_records(ledger, records);
    int64_t answers = erasure_wipe_answers(ledger->db, &call->account);
    int64_t claims = wipes_claims ? erasure_wipe_claims(ledger->db, ledger->vault, caller->tenant,
                                                        &call->account)
                                  : 0;
    if (wipes_claims)
        unlabelled_note_erasure(ledger->db, &call->account);
    json_t *counts = json_object();
    for (size_t i = 0; i < KIND_COUNT; i++)
        json_object_set_new(counts, kinds[i]->plural, json_integer(records[i]));
    json_object_set_new(counts, "answers", json_integer(answers));
    json_object_set_new(counts, "claims", json_integer(claims));
    json_object_set_new(counts, "tokens", json_integer(revoke_tokens(call, ledger->db)));
    json_object_set_new(counts, "grants", json_integer((json_int_t)carers_erase(call, ledger->db)));
    outcome_succeed(&call->outcome, 200, json_pack("{sb so}", "erased", true, "counts", counts));
    audit_event(&call->exchange->audit, call->dry_run ? NULL : "erasure");
}

const struct write_stages restore_stages = {.run = account_restore};

const struct write_stages erase_stages = {.run = account_erase};
