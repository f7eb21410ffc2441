#include "records/write/pipeline.h"

#include "access/accounts.h"
#include "base/metrics.h"
#include "records/ledger/erased.h"
#include "records/ledger/locks.h"

/* The submissions of one transaction. Those that have not been answered yet are still taking part.
 */
struct group {
    struct db *db;
    struct vault *vault;
    struct submission **submissions;
    size_t count;
    struct ledgers ledgers;
    const struct write_stages *stages; /* Of a long job's piece. NULL for each method's own. */
    /* One for each turn, in which every account has one submission at most. */
    struct probing **probings;
    size_t turns;
    bool has_probes;
};

#define foreach_open(group, submission)                                               \
    for (struct submission **at_ = (group)->submissions, *(submission);               \
         at_ < (group)->submissions + (group)->count && ((submission) = *at_); at_++) \
        if ((submission)->state == SUBMISSION_OPEN)

static const struct write_stages *stages_of(const struct group *group,
                                            const struct submission *submission)
{
    return group->stages ? group->stages : submission->call->method->write;
}

static struct kept *kept_of(struct submission *submission)
{
    return &submission->transaction.kept;
}

/* A long job has claimed its key already, and reads it again when it is done. */
static bool reads_key_now(struct submission *submission)
{
    return kept_of(submission)->wanted && !submission->call->method->write->run;
}

static void open_ledgers(struct group *group)
{
    struct ledgers *ledgers = &group->ledgers;
    ledgers->items = memory_new(group->count * sizeof *ledgers->items);
    struct ledger *ledger = NULL;
    for (size_t i = 0; i < group->count; i++) {
        struct submission *submission = group->submissions[i];
        const struct call *call = submission->call;
        if (!ledger || digest_compare(&ledger->account, &call->account)) {
            ledger = &ledgers->items[ledgers->count++];
            ledger_init(ledger, group->db, group->vault, &call->account);
            ledger->name_cache = call_service(call)->names;
            ledger->is_shared = group->count > 1;
            /* Calls that share name few records, and a long job forgets them as it goes. */
            ledger->payer = ledger->is_shared || call->method->write->run ? NULL : call;
        }
        submission_reset(submission);
        submission->ledger = ledger;
        submission->was_blocked = submission->state == SUBMISSION_BLOCKED;
        submission->state = SUBMISSION_OPEN;
    }
}

/* One that has met a lock is prepared only once it has the lock, so that asking costs little. */
static void prepare(struct group *group, bool were_blocked)
{
    foreach_open(group, submission)
        if (submission->was_blocked == were_blocked && !submission->ledger->discarded &&
            stages_of(group, submission)->prepare)
            stages_of(group, submission)->prepare(submission);
}

/* Ends the first round trip. The entries are read after the locks, so they show what the last
 * holder of each account committed. A replay needs no lock, and is answered whether or not it got
 * one. */
static void read_keys(struct group *group)
{
    struct claim_call *claims[GROUP_LIMIT];
    size_t count = 0;
    foreach_open(group, submission)
        if (reads_key_now(submission))
            claims[count++] = &kept_of(submission)->claim;
    if (count)
        envelope_read(group->db, group->vault, claims, count, NULL);
    if (!db_sync(group->db))
        return;
    foreach_open(group, submission) {
        if (reads_key_now(submission) &&
            kept_answers(kept_of(submission), submission->call, group->db)) {
            memset(submission->call->refused_ids, 0, sizeof submission->call->refused_ids);
            submission->state = SUBMISSION_ANSWERED;
        }
    }
}

static void fail(struct submission *submission, const struct problem *problem,
                 enum submission_state state)
{
    submission_reset(submission);
    outcome_fail(&submission->call->outcome, problem);
    submission->state = state;
}

static void lock_and_fetch(struct group *group, int64_t lock_wait_ms)
{
    auto_rows locked = NULL;
    struct fetch fetch;
    locks_send(group->ledgers, lock_wait_ms, &locked);
    ledgers_send_fetch(group->ledgers, &fetch);
    read_keys(group);
    locks_finish(group->ledgers, locked);
    /* A call that its key has answered needs none of its records opened. */
    if (group->count == 1 && group->submissions[0]->state != SUBMISSION_OPEN)
        group->ledgers.items->discarded = true;
    ledgers_finish_fetch(group->ledgers, &fetch);
    prepare(group, true);
    ledgers_fetch(group->ledgers);
    /* A long job wants its identities later, so no erasure holds up an import or a restore. */
    erased_find(group->ledgers);
    if (db_failure(group->db))
        return;
    foreach_open(group, submission) {
        const struct problem *fault = ledger_fault(submission->ledger);
        if (submission->ledger->discarded)
            fail(submission, &problem_unavailable, SUBMISSION_BLOCKED);
        else if (fault)
            fail(submission, fault, group->count > 1 ? SUBMISSION_SUSPECT : SUBMISSION_ANSWERED);
    }
}

static void decide(const struct group *group, struct submission *submission)
{
    const struct write_stages *stages = stages_of(group, submission);
    const struct principal *author = &submission->call->exchange->principal;
    submission->ledger->author_id = author->token_id;
    submission->ledger->author_name = author->name;
    if (stages->run)
        stages->run(submission);
    else if (stages->decide)
        stages->decide(submission);
    else
        for (size_t i = 0; i < submission->write_count; i++)
            if (!submission->writes[i].refusal)
                write_apply(submission->ledger, &submission->writes[i]);
}

/* Each turn's probes are queued right behind its writes, so that they see the account as those left
 * it. Nothing is waited for in between. */
static void take_turn(struct group *group, struct submission **turn, size_t count)
{
    group->probings = memory_resize(group->probings, (group->turns + 1) * sizeof(struct probing *));
    struct probing *probing = group->probings[group->turns++] = memory_zeroed(1, sizeof *probing);
    for (size_t i = 0; i < count; i++)
        decide(group, turn[i]);
    ledgers_flush(group->ledgers);
    for (size_t i = 0; i < count; i++)
        probing_add(probing, turn[i]->ledger, turn[i]->writes, turn[i]->write_count);
    group->has_probes |= probing_send(probing, group->ledgers);
    for (size_t i = 0; i < count; i++)
        if (stages_of(group, turn[i])->amend)
            stages_of(group, turn[i])->amend(turn[i]);
    ledgers_flush(group->ledgers);
}

static void decide_and_write(struct group *group)
{
    for (size_t number = 0;; number++) {
        struct submission *turn[GROUP_LIMIT];
        size_t count = 0;
        const struct ledger *ledger = NULL;
        size_t place = 0;
        foreach_open(group, submission) {
            place = ledger && submission->ledger == ledger ? place + 1 : 0;
            ledger = submission->ledger;
            if (place == number)
                turn[count++] = submission;
        }
        if (!count || db_failure(group->db))
            return;
        take_turn(group, turn, count);
    }
}

static void list_accounts(struct group *group)
{
    auto_columns changes = {0};
    foreach_open(group, submission) {
        struct ledger *ledger = submission->ledger;
        if (ledger->discarded || ledger->counter == ledger->listed_counter)
            continue;
        ledger->listed_counter = ledger->counter;
        if (ledger->erased == ledger->counter)
            accounts_send_erasure(group->db, &ledger->account);
        else
            accounts_note_change(&changes, submission->call);
    }
    accounts_send_changes(group->db, &changes);
}

static void answer(struct group *group)
{
    if (group->has_probes)
        db_sync(group->db);
    for (size_t i = 0; i < group->turns; i++) {
        probing_finish(group->probings[i]);
        free(group->probings[i]);
    }
    free(group->probings);
    if (db_failure(group->db))
        return;
    foreach_open(group, submission) {
        submission_count(submission);
        if (stages_of(group, submission)->answer)
            stages_of(group, submission)->answer(submission);
    }
}

static bool is_worth_keeping(struct submission *submission)
{
    return kept_of(submission)->wanted && !submission->call->outcome.problem &&
           !submission->tally.may_succeed_later;
}

/* False if a long job has lost its claim. */
static bool keep_answers(struct group *group)
{
    struct claim_call *claims[GROUP_LIMIT];
    size_t count = 0;
    foreach_open(group, submission) {
        if (!is_worth_keeping(submission))
            continue;
        if (!reads_key_now(submission))
            return transaction_keep(&submission->transaction, group->db);
        kept_take_answer(kept_of(submission), submission->call);
        claims[count++] = &kept_of(submission)->claim;
    }
    envelope_replace(group->db, group->vault, claims, count);
    return true;
}

/* Whether a decision was left half made, by a cell that would not open or by long work. */
static bool is_spoilt(const struct group *group)
{
    foreach_open(group, submission)
        if (submission->ledger->must_go_alone || ledger_fault(submission->ledger))
            return !db_failure(group->db);
    return false;
}

/* Returns whether it committed. Otherwise the transaction is left for the worker to roll back. */
static bool answer_and_commit(struct group *group)
{
    size_t open = 0;
    bool answers_first = false;
    foreach_open(group, submission) {
        const struct write_stages *stages = stages_of(group, submission);
        open++;
        answers_first |= kept_of(submission)->wanted || submission->call->dry_run ||
                         stages->may_discard || stages->run;
    }
    bool spoilt = is_spoilt(group);
    bool committed = open && !answers_first && !spoilt && db_commit(group->db);
    answer(group);
    if (spoilt && group->count > 1) {
        foreach_open(group, submission)
            fail(submission, &problem_unavailable, SUBMISSION_SUSPECT);
        return false;
    }
    const struct submission *first = group->submissions[0];
    bool is_undone = group->count == 1 && (first->call->dry_run || first->ledger->discarded ||
                                           ledger_fault(first->ledger));
    if (answers_first && !is_undone && !db_failure(group->db))
        committed = keep_answers(group) && db_commit(group->db);
    if (committed)
        metrics_record(METRIC_RECORD_COMMIT_SIZE, NULL, NULL, (double)open);
    return committed;
}

/* After a lock or a refusal nothing was written, so the innocent can be tried again. */
static enum submission_state state_after(const struct group *group)
{
    enum db_failure failure = db_failure(group->db);
    bool passes = failure == DB_CONTENDED || envelope_was_taken(group->db);
    if (passes)
        return group->ledgers.count > 1 ? SUBMISSION_SUSPECT : SUBMISSION_BLOCKED;
    return failure == DB_REFUSED && group->count > 1 ? SUBMISSION_SUSPECT : SUBMISSION_ANSWERED;
}

static void conclude(struct group *group, bool committed)
{
    db_sync(group->db);
    foreach_open(group, submission) {
        const struct problem *fault = ledger_fault(submission->ledger);
        if (fault) {
            fail(submission, fault, state_after(group));
            continue;
        }
        submission->state = SUBMISSION_ANSWERED;
        kept_of(submission)->stored = committed && is_worth_keeping(submission);
        if (!committed)
            memset(submission->tally.writes, 0, sizeof submission->tally.writes);
    }
    for (size_t i = 0; i < group->count; i++)
        submission_drop_writes(group->submissions[i]);
    for (size_t i = 0; i < group->ledgers.count; i++) {
        struct ledger *ledger = &group->ledgers.items[i];
        ledger->committed = committed && !ledger->discarded;
        ledger_close(ledger);
    }
    free(group->ledgers.items);
}

void pipeline_run(struct db *db, struct submission **submissions, size_t count,
                  int64_t lock_wait_ms)
{
    struct group group = {db, call_service(submissions[0]->call)->vault, submissions, count};
    open_ledgers(&group);
    prepare(&group, false);
    lock_and_fetch(&group, lock_wait_ms);
    decide_and_write(&group);
    list_accounts(&group);
    conclude(&group, answer_and_commit(&group));
}

void pipeline_pass(struct submission *submission, const struct write_stages *stages)
{
    struct ledger *ledger = submission->ledger;
    struct group group = {ledger->db, ledger->vault, &submission, 1, {ledger, 1}, stages};
    prepare(&group, submission->was_blocked);
    if (ledger_wants_any(ledger))
        ledger_fetch(ledger);
    decide_and_write(&group);
    db_push(ledger->db);
    answer(&group);
    submission_drop_writes(submission);
    ledger_forget(ledger);
}
