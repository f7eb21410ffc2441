#include "records/ledger/names.h"

#include <pthread.h>
#include <search.h>

enum {
    NAMES_LIMIT = 100000 /* About 30 MB of ordinary names. */
};

struct name_cache {
    pthread_mutex_t lock;
    void *by_account;
    TAILQ_HEAD(, name_index) by_age;
    size_t size;
};

struct name_cache *name_cache_new(void)
{
    struct name_cache *cache = memory_zeroed(1, sizeof *cache);
    pthread_mutex_init(&cache->lock, NULL);
    TAILQ_INIT(&cache->by_age);
    return cache;
}

/* With the lock held. Takes NULL too. */
static struct name_index *detach(struct name_cache *cache, struct name_index *index)
{
    if (!index)
        return NULL;
    tdelete(index, &cache->by_account, digest_compare);
    TAILQ_REMOVE(&cache->by_age, index, link);
    cache->size -= index->size;
    return index;
}

void name_cache_free(struct name_cache *cache)
{
    while (cache->size)
        names_free(detach(cache, TAILQ_FIRST(&cache->by_age)));
    free(cache);
}

struct name_index *name_cache_take(struct name_cache *cache, const struct digest *account)
{
    if (!cache)
        return names_new(account);
    pthread_mutex_lock(&cache->lock);
    struct name_index *index =
        detach(cache, tree_find(&cache->by_account, account, digest_compare));
    pthread_mutex_unlock(&cache->lock);
    return index ? index : names_new(account);
}

void name_cache_put(struct name_cache *cache, struct name_index *index)
{
    if (!cache) {
        names_free(index);
        return;
    }
    pthread_mutex_lock(&cache->lock);
    names_free(detach(cache, tree_find(&cache->by_account, index, digest_compare)));
    while (cache->size && cache->size + index->size > NAMES_LIMIT)
        names_free(detach(cache, TAILQ_FIRST(&cache->by_age)));
    tree_add(&cache->by_account, index, digest_compare);
    TAILQ_INSERT_TAIL(&cache->by_age, index, link);
    cache->size += index->size;
    pthread_mutex_unlock(&cache->lock);
}
