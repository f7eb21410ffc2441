#include "claims/replays.h"

#include <pthread.h>

enum {
    SLOTS = 2048,
    KEYS_LIMIT = SLOTS / 2, /* So that a search for a slot ends soon. */
    STORE_AFTER_MS = 4000,
    ROWS_PER_COMMIT = 128,
    LOCK_WAIT_MS = 20,
};

struct count {
    struct digest key;
    int64_t fence;
    int64_t replays;
    int64_t last_at;
};

struct replays {
    struct job job; /* First. It is with the lane while there are counts. */
    struct lane *lane;
    pthread_mutex_t lock;
    struct count *slots; /* NULL while there are none. */
    size_t keys;
};

/* In key order, as every writer takes its locks. */
static void store_counts(struct db *db, struct count *counts, size_t total)
{
    qsort(counts, total, sizeof *counts, digest_compare);
    for (size_t i = 0; i < total && db_failure(db) <= DB_CONTENDED;) {
        db_recover(db);
        db_begin(db, LOCK_WAIT_MS);
        do
            db_send(db, &sql_envelope_count_replays,
                    PARAMS(param_bytes(BYTES_OF(counts[i].key)), param_integer(counts[i].fence),
                           param_integer(counts[i].replays), param_integer(counts[i].last_at)),
                    NULL);
        while (++i < total && i % ROWS_PER_COMMIT);
        db_commit_upkeep(db);
    }
}

static void store(struct job *job, struct db *db)
{
    struct replays *replays = (struct replays *)job;
    pthread_mutex_lock(&replays->lock);
    auto_free struct count *slots = replays->slots;
    replays->slots = NULL;
    replays->keys = 0;
    pthread_mutex_unlock(&replays->lock);
    size_t total = 0;
    for (size_t i = 0; i < SLOTS; i++)
        if (slots[i].replays)
            slots[total++] = slots[i];
    store_counts(db, slots, total);
}

struct replays *replays_new(struct lane *lane)
{
    struct replays *replays = memory_new(sizeof *replays);
    *replays = (struct replays){{store}, lane, PTHREAD_MUTEX_INITIALIZER};
    return replays;
}

void replays_flush(struct replays *replays)
{
    if (lane_withdraw(replays->lane, &replays->job))
        lane_defer(replays->lane, &replays->job, 0);
}

void replays_free(struct replays *replays)
{
    free(replays);
}

void replays_count(struct replays *replays, const struct digest *key, int64_t fence, int64_t now)
{
    pthread_mutex_lock(&replays->lock);
    if (!replays->slots) {
        replays->slots = memory_zeroed(SLOTS, sizeof *replays->slots);
        lane_defer(replays->lane, &replays->job, STORE_AFTER_MS);
    }
    size_t place;
    memcpy(&place, key, sizeof place);
    struct count *count = &replays->slots[place % SLOTS];
    while (count->replays && (count->fence != fence || digest_compare(&count->key, key)))
        count = &replays->slots[++place % SLOTS];
    if (count->replays || replays->keys < KEYS_LIMIT) {
        replays->keys += !count->replays;
        *count = (struct count){*key, fence, count->replays + 1, now};
    }
    pthread_mutex_unlock(&replays->lock);
}
