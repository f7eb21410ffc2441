#include "workers/budget.h"

#include "base/buffer.h"
#include "base/collections.h"

#include <search.h>
#include <sys/param.h>

struct share {
    struct share *tenant; /* NULL for a tenant's own. */
    char *name;
    size_t counted;
    size_t paced; /* The part of a token's that is held at the client's pace. */
};

static size_t tenant_limit(const struct budget *budget)
{
    return budget->limit / 8 * 7;
}

static size_t token_limit(const struct budget *budget)
{
    return budget->limit / 4 * 3;
}

static size_t paced_limit(const struct budget *budget)
{
    return budget->limit / 2;
}

static int compare_shares(const void *left, const void *right)
{
    const struct share *one = left;
    const struct share *other = right;
    if (one->tenant != other->tenant)
        return (uintptr_t)one->tenant < (uintptr_t)other->tenant ? -1 : 1;
    return strcmp(one->name, other->name);
}

static struct share *find_share(struct budget *budget, struct share *tenant, const char *name)
{
    struct share *share =
        tree_find(&budget->shares, &(struct share){tenant, (char *)name}, compare_shares);
    if (share)
        return share;
    share = memory_new(sizeof *share);
    *share = (struct share){tenant, memory_text(name, strlen(name))};
    tree_add(&budget->shares, share, compare_shares);
    return share;
}

static void forget_if_empty(struct budget *budget, struct share *share)
{
    if (share->counted)
        return;
    tdelete(share, &budget->shares, compare_shares);
    free(share->name);
    free(share);
}

static size_t counted_part(const struct budget *budget, const struct charge *charge)
{
    return MIN(charge->bytes, token_limit(budget));
}

static size_t paced_part(const struct budget *budget, const struct charge *charge)
{
    return charge->pace == PACE_CLIENT ? MIN(charge->bytes, paced_limit(budget)) : 0;
}

bool budget_charge(struct budget *budget, struct charge *charge, struct payer payer, size_t bytes,
                   enum pace pace)
{
    /* Small requests, which are nearly all, never take the lock. */
    if (!bytes && !charge->bytes)
        return true;
    pthread_mutex_lock(&budget->lock);
    struct share *tenant =
        charge->bytes ? charge->share->tenant : find_share(budget, NULL, payer.tenant);
    struct share *token =
        charge->bytes ? charge->share : find_share(budget, tenant, payer.token_id);
    struct charge wanted = {bytes, pace, token};
    size_t before = counted_part(budget, charge);
    size_t after = counted_part(budget, &wanted);
    size_t paced = token->paced - paced_part(budget, charge) + paced_part(budget, &wanted);
    bool has_room = budget->counted - before + after <= budget->limit &&
                    tenant->counted - before + after <= tenant_limit(budget) &&
                    token->counted - before + after <= token_limit(budget) &&
                    (pace != PACE_CLIENT || paced <= paced_limit(budget));
    bool granted = has_room || bytes <= charge->bytes;
    if (granted) {
        budget->counted = budget->counted - before + after;
        tenant->counted = tenant->counted - before + after;
        token->counted = token->counted - before + after;
        token->paced = paced;
        *charge = wanted;
    }
    forget_if_empty(budget, token);
    forget_if_empty(budget, tenant);
    pthread_mutex_unlock(&budget->lock);
    return granted;
}
