#include "claims/transaction.h"

#include "base/instant.h"

enum {
    LEASE_MS = 10000,
    BULK_LEASE_MS = 120000,
    LOCK_WAIT_MS = 250,
    CONTENDED_PAUSE_MS = 20,
};

static struct lane *lane_of(const struct call *call)
{
    return call_service(call)->lanes[call->method->lane];
}

static bool may_try_again(struct transaction *transaction)
{
    if (!transaction->contended_at)
        transaction->contended_at = monotonic_ms();
    return monotonic_ms() - transaction->contended_at < CONTENDED_LIMIT_MS &&
           !call_service(transaction->call)->draining;
}

static void run_job(struct job *job, struct db *db)
{
    struct transaction *transaction = (struct transaction *)job;
    struct call *call = transaction->call;
    struct kept *kept = &transaction->kept;
    bool is_unwanted = call->method->needs_client && call_client_is_gone(call);
    int64_t lease_ms = call->method->lane == LANE_BULK ? BULK_LEASE_MS : LEASE_MS;
    bool runs = !is_unwanted && (!kept->wanted || kept_claim(kept, call, db, lease_ms));
    if (runs)
        transaction->run(transaction, db);
    if (db_failure(db) == DB_CONTENDED && may_try_again(transaction)) {
        lane_defer(lane_of(call), job, CONTENDED_PAUSE_MS);
        return;
    }
    /* An earlier try may hold the key too, which would keep the client's retry out. */
    if (kept->wanted && !kept->stored && (runs || is_unwanted || db_failure(db)))
        kept_release(kept, call, db);
    if (is_unwanted)
        call_give_up(call);
    transaction->done(transaction);
}

void transaction_start(struct transaction *transaction)
{
    transaction->job.run = run_job;
    if (lane_submit(lane_of(transaction->call), &transaction->job))
        return;
    outcome_fail(&transaction->call->outcome, &problem_unavailable);
    transaction->done(transaction);
}

bool transaction_keep(struct transaction *transaction, struct db *db)
{
    struct call *call = transaction->call;
    struct attempt *attempt = &transaction->kept.attempt;
    /* Read only now, so that the answer's time to live starts when the work ends. */
    envelope_read(db, call_service(call)->vault, &attempt, 1, NULL);
    if (attempt->decision.verdict != VERDICT_STORED) {
        outcome_fail(&call->outcome, &problem_unavailable);
        return false;
    }
    kept_take_answer(&transaction->kept, call);
    envelope_replace(db, call_service(call)->vault, &attempt, 1);
    return true;
}

static void run_change(struct transaction *transaction, struct db *db)
{
    struct call *call = transaction->call;
    db_begin(db, LOCK_WAIT_MS);
    call->method->change(call, db);
    bool keeps = transaction->kept.wanted && !call->outcome.problem;
    if ((!keeps || transaction_keep(transaction, db)) && db_commit(db))
        transaction->kept.stored = keeps;
    else
        outcome_fail(&call->outcome, &problem_unavailable);
}

static void finish_change(struct transaction *transaction)
{
    struct call *call = transaction->call;
    kept_free(&transaction->kept);
    free(transaction);
    call_finish(call);
}

void transaction_start_change(struct call *call)
{
    struct transaction *transaction = memory_new(sizeof *transaction);
    *transaction = (struct transaction){.call = call, .run = run_change, .done = finish_change};
    kept_init(&transaction->kept, call);
    transaction_start(transaction);
}
