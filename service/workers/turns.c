#include "workers/turns.h"

#include "base/instant.h"
#include "base/memory.h"

#include <sys/param.h>

enum {
    WORTH_PARTING = 48
};

/* A tenant's, which holds those of its accounts, or an account's, which holds jobs. It exists while
 * it has any waiting or running. */
struct queue {
    uint64_t id;
    struct queue *tenant; /* NULL for a tenant's own. */
    struct queue *next_in_bucket;
    TAILQ_ENTRY(queue) turn;
    size_t depth;
    size_t running;

    struct queues accounts;
    size_t account_count;
    size_t sharing;

    struct job *first;
    struct job *last;
};

void turns_init(struct turns *turns, size_t workers, size_t sharing_workers, size_t share_limit)
{
    *turns = (struct turns){
        .share_limit = share_limit, .sharing_workers = sharing_workers, .free_workers = workers};
    TAILQ_INIT(&turns->tenants);
}

static struct queue **link_of(struct turns *turns, const struct queue *tenant, uint64_t id)
{
    struct queue **link = &turns->buckets[(id + (tenant ? tenant->id : 0)) % TURNS_BUCKETS];
    while (*link && ((*link)->id != id || (*link)->tenant != tenant))
        link = &(*link)->next_in_bucket;
    return link;
}

static struct queue *open_queue(struct turns *turns, struct queue *tenant, uint64_t id)
{
    struct queue **link = link_of(turns, tenant, id);
    if (!*link) {
        *link = memory_new(sizeof **link);
        **link = (struct queue){id, tenant};
        TAILQ_INIT(&(*link)->accounts);
    }
    return *link;
}

static void close_if_unused(struct turns *turns, struct queue *queue)
{
    if (queue->depth || queue->running)
        return;
    *link_of(turns, queue->tenant, queue->id) = queue->next_in_bucket;
    free(queue);
}

bool turns_have_room(struct turns *turns, struct owner owner, size_t capacity)
{
    if (turns->depth < capacity)
        return true;
    const struct queue *tenant = *link_of(turns, NULL, owner.tenant);
    if (!tenant || !tenant->depth)
        return capacity / (turns->tenant_count + 1) > 0;
    const struct queue *account = *link_of(turns, tenant, owner.account);
    size_t depth = account ? account->depth : 0;
    size_t part = capacity / turns->tenant_count;
    /* A flood that is spread over many accounts gains a quarter by it, and no more. */
    return tenant->depth < part ||
           (tenant->depth < part + part / 4 && depth < part / (tenant->account_count + !depth));
}

void turns_add(struct turns *turns, struct job *job)
{
    struct queue *tenant = open_queue(turns, NULL, job->owner.tenant);
    struct queue *account = open_queue(turns, tenant, job->owner.account);
    job->next = NULL;
    job->queued_us = monotonic_us();
    *(account->depth ? &account->last->next : &account->first) = job;
    account->last = job;
    turns->depth++;
    if (!account->depth++) {
        TAILQ_INSERT_TAIL(&tenant->accounts, account, turn);
        tenant->account_count++;
    }
    if (!tenant->depth++) {
        TAILQ_INSERT_TAIL(&turns->tenants, tenant, turn);
        turns->tenant_count++;
    }
}

/* Both go to the back of their lines. The caller closes them. */
static struct job *remove_first(struct turns *turns, struct queue *account)
{
    struct queue *tenant = account->tenant;
    struct job *job = account->first;
    account->first = job->next;
    job->next = NULL;
    turns->depth--;
    TAILQ_REMOVE(&tenant->accounts, account, turn);
    if (--account->depth)
        TAILQ_INSERT_TAIL(&tenant->accounts, account, turn);
    else
        tenant->account_count--;
    TAILQ_REMOVE(&turns->tenants, tenant, turn);
    if (--tenant->depth)
        TAILQ_INSERT_TAIL(&turns->tenants, tenant, turn);
    else
        turns->tenant_count--;
    return job;
}

static bool may_start(const struct turns *turns, const struct queue *account)
{
    const struct queue *tenant = account->tenant;
    if (account->first->shares)
        return !tenant->id || tenant->sharing < turns->sharing_workers;
    return !account->id || !account->running || turns->free_workers > 2;
}

static struct queue *next_account(const struct turns *turns)
{
    struct queue *tenant;
    struct queue *account;
    TAILQ_FOREACH(tenant, &turns->tenants, turn) {
        if (tenant->id && tenant->running && turns->free_workers < 2)
            continue;
        TAILQ_FOREACH(account, &tenant->accounts, turn)
            if (may_start(turns, account))
                return account;
    }
    return NULL;
}

bool turns_have_work(const struct turns *turns)
{
    return turns->free_workers && next_account(turns);
}

/* A run that is being put together. */
struct gathering {
    void (*run)(struct job *job, struct db *db);
    struct job **end;
    size_t count;
};

static bool fits(const struct gathering *gathering, const struct queue *account)
{
    return account->first->shares && account->first->run == gathering->run;
}

/* A long queue is parted while a second worker may take the rest, so that two cores work on it. */
static size_t part_of(const struct turns *turns, const struct queue *tenant)
{
    bool has_help = tenant->sharing + 1 < turns->sharing_workers && turns->free_workers > 1;
    return has_help && tenant->depth >= WORTH_PARTING ? (tenant->depth + 1) / 2 : tenant->depth;
}

/* One job of each account in turn. An account whose next job does not fit keeps its place. */
static void gather(struct turns *turns, struct queue *tenant, struct gathering *gathering,
                   struct turn *turn)
{
    size_t before = gathering->count;
    struct queue *passed = NULL;
    size_t limit = MIN(before + part_of(turns, tenant), turns->share_limit);
    while (gathering->count < limit) {
        struct queue *account = passed ? TAILQ_NEXT(passed, turn) : TAILQ_FIRST(&tenant->accounts);
        if (!account)
            break;
        if (!fits(gathering, account)) {
            passed = account;
            continue;
        }
        *gathering->end = remove_first(turns, account);
        gathering->end = &(*gathering->end)->next;
        gathering->count++;
        close_if_unused(turns, account);
    }
    if (gathering->count == before)
        return;
    turn->tenants[turn->tenant_count++] = tenant;
    tenant->running++;
    tenant->sharing++;
}

static void take_shared(struct turns *turns, struct queue *account, struct turn *turn)
{
    struct gathering gathering = {account->first->run, &turn->jobs};
    gather(turns, account->tenant, &gathering, turn);
    struct queue *tenant = TAILQ_FIRST(&turns->tenants);
    for (size_t left = turns->tenant_count; left && gathering.count < TURNS_MIXED_LIMIT; left--) {
        struct queue *next = TAILQ_NEXT(tenant, turn);
        if (gathering.count + tenant->depth <= TURNS_MIXED_LIMIT && tenant != turn->tenants[0])
            gather(turns, tenant, &gathering, turn);
        tenant = next;
    }
}

bool turns_take(struct turns *turns, struct turn *out)
{
    struct queue *account = turns->free_workers ? next_account(turns) : NULL;
    if (!account)
        return false;
    turns->free_workers--;
    out->tenant_count = 0;
    out->account = NULL;
    if (account->first->shares) {
        take_shared(turns, account, out);
        return true;
    }
    out->jobs = remove_first(turns, account);
    out->account = account;
    out->tenants[out->tenant_count++] = account->tenant;
    account->running++;
    account->tenant->running++;
    return true;
}

void turns_end(struct turns *turns, const struct turn *turn)
{
    turns->free_workers++;
    if (turn->account) {
        turn->account->running--;
        close_if_unused(turns, turn->account);
    }
    for (size_t i = 0; i < turn->tenant_count; i++) {
        turn->tenants[i]->running--;
        turn->tenants[i]->sharing -= !turn->account;
        close_if_unused(turns, turn->tenants[i]);
    }
}

struct job *turns_take_older(struct turns *turns, int64_t before_us)
{
    struct queue *tenant;
    struct queue *account;
    TAILQ_FOREACH(tenant, &turns->tenants, turn)
        TAILQ_FOREACH(account, &tenant->accounts, turn) {
            if (account->first->queued_us >= before_us)
                continue;
            struct job *job = remove_first(turns, account);
            close_if_unused(turns, account);
            close_if_unused(turns, tenant);
            return job;
        }
    return NULL;
}
