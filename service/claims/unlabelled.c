#include "claims/unlabelled.h"

enum {
    LOCK_WAIT_MS = 100
};

void unlabelled_note_erasure(struct db *db, const struct digest *account)
{
    db_send(db, &sql_account_note_claims_erasure, PARAMS(param_bytes(BYTES_OF(*account))), NULL);
}

static void wipe(struct db *db, const struct claim_call *claim, int64_t erased_at)
{
    const struct param key = param_bytes(BYTES_OF(claim->key));
    int64_t version;
    random_fill(&version, sizeof version);
    db_begin(db, LOCK_WAIT_MS);
    auto_rows unchanged =
        db_run(db, &sql_envelope_lock_version, PARAMS(key, param_integer(claim->stored.version)));
    if (rows_count(unchanged))
        db_send(db, &sql_envelope_wipe,
                PARAMS(key, param_integer(version), param_bytes(NO_BYTES), param_integer(erased_at),
                       param_integer(-RESULT_ERASED)),
                NULL);
    db_commit(db);
}

void unlabelled_wipe_if_erased(struct db *db, struct claim_call *claim)
{
    const struct claim_entry *stored = &claim->stored;
    if (!claim->tenant || !claim->has_row || claim->row_names_account ||
        stored->state == ENTRY_VACANT || stored->result == RESULT_ERASED)
        return;
    auto_rows erasure = db_run(db, &sql_account_claims_erased_at,
                               PARAMS(param_bytes(BYTES_OF(claim->whole_account))));
    if (rows_count(erasure))
        wipe(db, claim, rows_scalar(erasure));
    if (db_failure(db))
        claim->decision = (struct decision){VERDICT_UNAVAILABLE};
    else if (rows_count(erasure))
        claim->decision = (struct decision){VERDICT_UNDECIDED};
}
