#include "claims/transaction.h"

#include "base/instant.h"
#include "call/owner.h"
#include "claims/local_holder.h"

enum {
    LEASE_MS = 10000,
    LOCK_WAIT_MS = 250,
    CONTENDED_PAUSE_MS = 20,
};

struct key_holder {
    struct local_holder local; /* First. */
    struct transaction *transaction;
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

static void end(struct transaction *transaction)
{
    if (transaction->holder)
        local_holder_free(&transaction->holder->local);
    free(transaction->holder);
    transaction->holder = NULL;
    transaction->done(transaction);
}

static struct transaction *transaction_of(struct local_holder *holder)
{
    return ((struct key_holder *)holder)->transaction;
}

static void on_released(struct local_holder *holder, enum verdict verdict)
{
    (void)verdict;
    end(transaction_of(holder));
}

/* The answer waits for the release, or the client's retry would find the key held. */
static void finish(struct transaction *transaction)
{
    if (transaction->holder && !transaction->kept.stored)
        local_holder_finish(&transaction->holder->local, (struct claim_request){OP_RELEASE},
                            NO_BYTES, 0);
    else
        end(transaction);
}

static void run_work(struct job *job, struct db *db)
{
    struct transaction *transaction = (struct transaction *)job;
    struct call *call = transaction->call;
    if (call->method->needs_client && call_client_is_gone(call))
        call_give_up(call);
    else
        transaction->run(transaction, db);
    if (db_failure(db) == DB_CONTENDED && may_try_again(transaction)) {
        if (transaction->holder)
            local_holder_resume(&transaction->holder->local);
        lane_defer(lane_of(call), job, CONTENDED_PAUSE_MS);
        return;
    }
    /* A transaction that is still open may have the entry locked. */
    if (transaction->holder && !transaction->kept.stored && db_failure(db) != DB_DOWN) {
        db_log_failure(db);
        db_recover(db);
    }
    finish(transaction);
}

static void run_refusal(struct job *job, struct db *db)
{
    struct transaction *transaction = (struct transaction *)job;
    kept_answers(&transaction->kept, transaction->call, db);
    finish(transaction);
}

static void submit(struct transaction *transaction, struct lane *lane,
                   void (*run)(struct job *job, struct db *db))
{
    transaction->job = (struct job){run, call_owner(transaction->call)};
    if (lane_submit(lane, &transaction->job))
        return;
    outcome_fail(&transaction->call->outcome, &problem_unavailable);
    finish(transaction);
}

static void on_claimed(struct local_holder *holder, enum verdict verdict)
{
    struct transaction *transaction = transaction_of(holder);
    struct claim_call *claim = &transaction->kept.claim;
    if (verdict == VERDICT_CLAIMED) {
        claim->request.token = holder->token;
        submit(transaction, lane_of(transaction->call), run_work);
        return;
    }
    /* Not the whole call: other threads compare its key and fingerprint with theirs. */
    claim->decision = holder->claim.decision;
    claim->stored = holder->claim.stored;
    claim->row_names_account = holder->claim.row_names_account;
    claim->opened = holder->claim.opened;
    holder->claim.opened = (struct buffer){0};
    submit(transaction, holder->service->lanes[LANE_RECORDS], run_refusal);
}

void transaction_start(struct transaction *transaction)
{
    struct kept *kept = &transaction->kept;
    if (!kept->wanted) {
        submit(transaction, lane_of(transaction->call), run_work);
        return;
    }
    claim_call_free(&kept->claim);
    transaction->holder = memory_new(sizeof *transaction->holder);
    *transaction->holder = (struct key_holder){
        {kept->claim, call_service(transaction->call), on_claimed, .on_done = on_released},
        transaction};
    transaction->holder->local.claim.job.owner = call_owner(transaction->call);
    const struct claim_request *put = &kept->claim.request;
    local_holder_claim(&transaction->holder->local,
                       (struct claim_request){OP_CLAIM, put->fingerprint, .ttl_ms = put->ttl_ms,
                                              .lease_ms = LEASE_MS},
                       0);
}

bool transaction_keep(struct transaction *transaction, struct db *db)
{
    struct call *call = transaction->call;
    struct claim_call *claim = &transaction->kept.claim;
    local_holder_pause(&transaction->holder->local);
    /* Read only now, so that the answer's time to live starts when the work ends. */
    envelope_read(db, call_service(call)->vault, &claim, 1, NULL);
    if (claim->decision.verdict != VERDICT_STORED) {
        outcome_fail(&call->outcome, &problem_unavailable);
        return false;
    }
    kept_take_answer(&transaction->kept, call);
    envelope_replace(db, call_service(call)->vault, &claim, 1);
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
