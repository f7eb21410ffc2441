#include "workers/budget.h"

#include "base/buffer.h"

#include <search.h>
#include <sys/param.h>

struct share {
    char *token_id;
    size_t counted;
    size_t paced; /* The part that is held at the client's pace. */
};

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
    return strcmp(((const struct share *)left)->token_id, ((const struct share *)right)->token_id);
}

static struct share *find_share(struct budget *budget, const char *token_id)
{
    struct share **node =
        tfind(&(struct share){.token_id = (char *)token_id}, &budget->shares, compare_shares);
    if (node)
        return *node;
    struct share *share = memory_new(sizeof *share);
    *share = (struct share){.token_id = memory_text(token_id, strlen(token_id))};
    memory_require(tsearch(share, &budget->shares, compare_shares) != NULL);
    return share;
}

static void forget_share(struct budget *budget, struct share *share)
{
    tdelete(share, &budget->shares, compare_shares);
    free(share->token_id);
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

bool budget_charge(struct budget *budget, struct charge *charge, const char *token_id, size_t bytes,
                   enum pace pace)
{
    /* Small requests, which are nearly all, never take the lock. */
    if (!bytes && !charge->bytes)
        return true;
    pthread_mutex_lock(&budget->lock);
    struct share *share = charge->bytes ? charge->share : find_share(budget, token_id);
    struct charge wanted = {bytes, pace, share};
    size_t all = budget->counted - counted_part(budget, charge) + counted_part(budget, &wanted);
    size_t own = share->counted - counted_part(budget, charge) + counted_part(budget, &wanted);
    size_t paced = share->paced - paced_part(budget, charge) + paced_part(budget, &wanted);
    bool granted =
        bytes <= charge->bytes || (all <= budget->limit && own <= token_limit(budget) &&
                                   (pace != PACE_CLIENT || paced <= paced_limit(budget)));
    if (granted) {
        budget->counted = all;
        share->counted = own;
        share->paced = paced;
        *charge = wanted;
    }
    if (!share->counted)
        forget_share(budget, share);
    pthread_mutex_unlock(&budget->lock);
    return granted;
}
