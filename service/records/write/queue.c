#include "records/write/queue.h"

#include "base/instant.h"
#include "base/metrics.h"
#include "call/owner.h"
#include "records/write/pipeline.h"

#include <pthread.h>
#include <search.h>
#include <sys/param.h>

enum {
    SHARED_ENTRIES_LIMIT = 16,
    PAUSE_LATEST_MS = 50,
    /* Asking again and again can lose for ever to a replica that queues for the lock. So each time
     * that its wait has doubled, an account joins that queue, briefly. */
    INSIST_AFTER_MS = 250,
    INSIST_WAIT_MS = 25,
    LONG_JOB_WAIT_MS = 250,
    BEHIND_LONG_JOB_PAUSE_MS = 10,
};

/* It exists while it has submissions or a long job, and its job is then always with a lane or a
 * worker. */
struct account_queue {
    struct digest account; /* First, so that it can be looked up by a pointer to an account. */
    struct job job;
    struct write_queue *queue;
    struct submission *first; /* Those that a worker has taken stay here until they are answered. */
    struct submission **end;
    size_t depth;
    struct submission *long_job; /* It has left for a lane of its own, and the rest wait for it. */
    int64_t blocked_at;          /* 0 unless it is set aside. */
    int64_t insist_at;
    bool insists;
};

struct write_queue {
    const struct settings *settings;
    struct lane *lane;
    pthread_mutex_t lock;
    void *accounts;
    size_t depth;
};

static struct account_queue *account_of(struct job *job)
{
    return (struct account_queue *)((char *)job - offsetof(struct account_queue, job));
}

static bool is_held_up(const struct account_queue *account)
{
    return account && (account->blocked_at || account->long_job);
}

static bool is_long(const struct submission *submission)
{
    return submission->call->method->write->run != NULL;
}

static void run_long_job(struct transaction *transaction, struct db *db)
{
    pipeline_run(db, &(struct submission *){(struct submission *)transaction}, 1, LONG_JOB_WAIT_MS);
}

static void finish_long_job(struct transaction *transaction)
{
    struct write_queue *queue = call_service(transaction->call)->writes;
    pthread_mutex_lock(&queue->lock);
    struct account_queue *account =
        tree_find(&queue->accounts, &transaction->call->account, digest_compare);
    account->long_job = NULL;
    pthread_mutex_unlock(&queue->lock);
    submission_finish((struct submission *)transaction);
}

/* For a submission that is out of its queue: an answered one, or a long job whose turn has come. */
static void dismiss(struct submission *submission)
{
    if (submission->state == SUBMISSION_ANSWERED) {
        submission_finish(submission);
        return;
    }
    submission->transaction.run = run_long_job;
    submission->transaction.done = finish_long_job;
    transaction_start(&submission->transaction);
}

static void refuse(struct submission *submission)
{
    outcome_fail(&submission->call->outcome, &problem_unavailable);
    submission->state = SUBMISSION_ANSWERED;
}

/* With the lock held. Moves the submissions that are done with the queue to the end of `leaving`.
 */
static struct submission **remove_leavers(struct account_queue *account, size_t taken, bool is_down,
                                          struct submission **leaving)
{
    int64_t now = monotonic_ms();
    struct submission **link = &account->first;
    for (size_t place = 0; *link; place++) {
        struct submission *submission = *link;
        bool is_overdue = now - submission->queued_at >= CONTENDED_LIMIT_MS ||
                          (is_held_up(account) && call_service(submission->call)->draining);
        if (submission->state != SUBMISSION_ANSWERED && (is_down || is_overdue))
            refuse(submission);
        if (submission->state != SUBMISSION_ANSWERED && is_long(submission) &&
            link == &account->first && !account->long_job)
            account->long_job = submission;
        if (submission->state == SUBMISSION_ANSWERED || submission == account->long_job) {
            *link = submission->next;
            *leaving = submission;
            leaving = &submission->next;
            account->depth--;
            account->queue->depth--;
        } else if (place < taken) {
            link = &submission->next;
        } else {
            break;
        }
    }
    if (!*link)
        account->end = link;
    *leaving = NULL;
    return leaving;
}

/* With the lock held. Hands the account's job to a lane, or frees it if nothing is left. */
static void schedule(struct account_queue *account)
{
    struct write_queue *queue = account->queue;
    if (account->long_job) {
        account->job.shares = true;
        lane_defer(queue->lane, &account->job, BEHIND_LONG_JOB_PAUSE_MS);
        return;
    }
    if (!account->first) {
        tdelete(account, &queue->accounts, digest_compare);
        free(account);
        return;
    }
    int64_t now = monotonic_ms();
    int64_t waited = account->blocked_at ? now - account->blocked_at : 0;
    account->insists = account->blocked_at && now >= account->insist_at;
    if (account->insists)
        account->insist_at = now + waited;
    account->job.shares =
        !account->insists && (!account->first->goes_alone || is_long(account->first));
    lane_defer(queue->lane, &account->job,
               account->blocked_at ? MIN(waited / 8 + 1, PAUSE_LATEST_MS) : 0);
}

static void note_fates(struct account_queue *account, size_t taken)
{
    bool blocked = false;
    struct submission *submission = account->first;
    for (size_t i = 0; i < taken; i++, submission = submission->next) {
        blocked |= submission->state == SUBMISSION_BLOCKED;
        submission->goes_alone |= submission->state == SUBMISSION_SUSPECT;
    }
    if (blocked && !account->blocked_at) {
        account->blocked_at = monotonic_ms();
        account->insist_at = account->blocked_at + INSIST_AFTER_MS;
    }
    if (!blocked)
        account->blocked_at = 0;
}

/* With the lock held. Takes nothing while the first submission is one that is to leave. */
static size_t take(const struct account_queue *account, size_t most, struct submission **out)
{
    struct submission *submission = account->first;
    if (!submission || account->long_job || is_long(submission) ||
        monotonic_ms() - submission->queued_at >= CONTENDED_LIMIT_MS)
        return 0;
    if (submission->goes_alone)
        most = 1;
    size_t count = 0;
    do
        out[count++] = submission;
    while (count < most && (submission = submission->next) && !submission->goes_alone);
    return count;
}

static int compare_accounts(const void *left, const void *right)
{
    return digest_compare(*(struct account_queue *const *)left,
                          *(struct account_queue *const *)right);
}

static void serve(struct account_queue **accounts, size_t count, struct db *db)
{
    struct write_queue *queue = accounts[0]->queue;
    struct submission *group[GROUP_LIMIT];
    size_t taken[GROUP_LIMIT];
    size_t size = 0;
    qsort(accounts, count, sizeof(struct account_queue *), compare_accounts);
    pthread_mutex_lock(&queue->lock);
    for (size_t i = 0; i < count; i++)
        size += taken[i] = take(accounts[i], GROUP_LIMIT / count, group + size);
    pthread_mutex_unlock(&queue->lock);

    if (size)
        pipeline_run(db, group, size, accounts[0]->insists ? INSIST_WAIT_MS : 0);

    /* The queue is put right first: an answered client may send its key again at once. */
    struct submission *leaving = NULL;
    struct submission **end = &leaving;
    pthread_mutex_lock(&queue->lock);
    for (size_t i = 0; i < count; i++) {
        note_fates(accounts[i], taken[i]);
        end = remove_leavers(accounts[i], taken[i], db_failure(db) == DB_DOWN, end);
        schedule(accounts[i]);
    }
    pthread_mutex_unlock(&queue->lock);
    for (struct submission *next; leaving; leaving = next) {
        next = leaving->next;
        dismiss(leaving);
    }
}

static void run_accounts(struct job *jobs, struct db *db)
{
    struct account_queue *accounts[GROUP_LIMIT] = {account_of(jobs)};
    size_t count = 1;
    /* Citus takes a statement to one shard, so there each account has its own transaction. */
    bool shares = !jobs->next || !db_is_sharded(db);
    for (struct job *job = jobs->next, *next; job; job = next) {
        next = job->next;
        job->shares = shares;
        if (shares)
            accounts[count++] = account_of(job);
        else
            lane_defer(accounts[0]->queue->lane, job, 0);
    }
    serve(accounts, count, db);
}

struct write_queue *write_queue_new(const struct settings *settings, struct lane *lane)
{
    struct write_queue *queue = memory_new(sizeof *queue);
    *queue = (struct write_queue){settings, lane, PTHREAD_MUTEX_INITIALIZER};
    return queue;
}

void write_queue_free(struct write_queue *queue)
{
    free(queue);
}

static bool must_go_alone(const struct call *call)
{
    size_t entries = 0;
    const char *name;
    json_t *value;
    json_object_foreach(call->args, name, value)
        entries += json_array_size(value) + json_object_size(value);
    return entries > SHARED_ENTRIES_LIMIT || call->dry_run || call->method->write->may_discard ||
           call->method->write->run;
}

static void admit(struct write_queue *queue, struct submission *submission);

/* The call that it clashes with may itself be a retry, so the entry has the first word. */
static void look_up_key(struct job *job, struct db *db)
{
    struct submission *submission = (struct submission *)job;
    struct service *service = call_service(submission->call);
    struct kept *kept = &submission->transaction.kept;
    envelope_read(db, service->vault, &(struct claim_call *){&kept->claim}, 1, NULL);
    if (kept->claim.decision.writes && submission->clash)
        kept->claim.decision = (struct decision){submission->clash};
    if (kept_answers(kept, submission->call, db))
        submission_finish(submission);
    else
        admit(service->writes, submission);
}

/* With the lock held. An account that is set aside leaves half of the room to the others. Once that
 * is gone too, only an account with nothing waiting gets in, by its tenant's part of the lane. */
static bool has_room(const struct write_queue *queue, const struct account_queue *account,
                     struct owner owner)
{
    size_t room = (size_t)queue->settings->queue_depth;
    if (is_held_up(account) && account->depth > room / 2)
        return false;
    return queue->depth < room + (size_t)queue->settings->record_workers ||
           (!account && lane_has_room(queue->lane, owner));
}

/* With the lock held. False if it is not to wait there. */
static bool enqueue(struct write_queue *queue, struct submission *submission)
{
    const struct digest *hash = &submission->call->account;
    struct account_queue *account = tree_find(&queue->accounts, hash, digest_compare);
    const struct kept *kept = &submission->transaction.kept;
    for (const struct submission *other = account && kept->wanted ? account->first : NULL;
         other && !submission->clash; other = other->next)
        submission->clash = kept_clash(&other->transaction.kept, kept);
    if (account && account->long_job && !submission->clash)
        submission->clash = kept_clash(&account->long_job->transaction.kept, kept);
    /* A replay must not wait behind writes that wait for a lock. */
    bool may_be_replay = kept->wanted && is_held_up(account) && !submission->looks_up_key;
    submission->looks_up_key = submission->clash || may_be_replay;
    if (submission->looks_up_key)
        return false;
    if (!has_room(queue, account, call_owner(submission->call))) {
        refuse(submission);
        return false;
    }
    bool is_new = !account;
    if (is_new) {
        account = memory_new(sizeof *account);
        *account = (struct account_queue){
            *hash, {run_accounts, call_owner(submission->call)}, queue, .end = &account->first};
        tree_add(&queue->accounts, account, digest_compare);
    }
    *account->end = submission;
    account->end = &submission->next;
    account->depth++;
    queue->depth++;
    if (is_new)
        schedule(account);
    return true;
}

static void admit(struct write_queue *queue, struct submission *submission)
{
    pthread_mutex_lock(&queue->lock);
    bool waits = enqueue(queue, submission);
    pthread_mutex_unlock(&queue->lock);
    if (waits)
        return;
    if (submission->looks_up_key) {
        submission->transaction.job = (struct job){look_up_key, call_owner(submission->call)};
        if (lane_submit(call_service(submission->call)->lanes[LANE_RECORDS],
                        &submission->transaction.job))
            return;
        refuse(submission);
    }
    dismiss(submission);
}

void write_queue_submit(struct write_queue *queue, struct call *call)
{
    struct submission *submission = submission_new(call);
    submission->queued_at = monotonic_ms();
    submission->goes_alone = must_go_alone(call);
    admit(queue, submission);
}

void write_queue_record_depth(struct write_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    size_t depth = queue->depth;
    pthread_mutex_unlock(&queue->lock);
    metrics_record(METRIC_QUEUE_DEPTH, "writes", NULL, (double)depth);
}
