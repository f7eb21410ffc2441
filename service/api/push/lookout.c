#include "api/push/lookout.h"

#include "access/token.h"
#include "base/instant.h"
#include "workers/lane.h"

#include <sys/param.h>

enum {
    /* Between these, a pause is as long as the look before it, so looks never fill a backend. */
    SHORTEST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 1000,
    TOKEN_TRUSTED_MS = 2000,
    BLIND_AFTER_MS = 5000,
};

/* What the database has for a key. 0 if it has no row. */
struct sighting {
    struct digest key; /* First, so that digest_compare orders sightings. */
    int64_t value;
};

struct lookout {
    struct job job; /* First, so that a pointer to it is one to the lookout. */
    struct lane *lane;
    void (*on_looked)(void *context);
    void *context;
    LIST_HEAD(, watch) watches;
    uint64_t looks;
    int64_t started_at;
    int64_t due;

    /* While `is_looking` is set, the rest is the worker's. */
    bool is_looking;
    struct buffer accounts; /* Sightings, as are the tokens. */
    struct buffer tokens;
    bool has_failed;
};

static size_t count_of(const struct buffer *sightings)
{
    return sightings->size / sizeof(struct sighting);
}

static void want(struct buffer *sightings, struct digest key)
{
    buffer_add(sightings, BYTES_OF((struct sighting){key}));
}

static struct sighting *find(const struct buffer *sightings, const struct digest *key)
{
    return sightings->size ? bsearch(key, sightings->data, count_of(sightings),
                                     sizeof(struct sighting), digest_compare)
                           : NULL;
}

/* Leaves the sightings in order, with each key once. */
static void ask(struct db *db, const struct query *query, struct buffer *sightings)
{
    struct sighting *all = (struct sighting *)sightings->data;
    if (!sightings->size)
        return;
    qsort(all, count_of(sightings), sizeof *all, digest_compare);
    auto_columns keys = {0};
    for (size_t i = 0; i < count_of(sightings); i++) {
        if (keys.rows && !digest_compare(&all[keys.rows - 1], &all[i]))
            continue;
        all[keys.rows] = all[i];
        columns_add(&keys, PARAMS(param_bytes(BYTES_OF(all[i].key))));
    }
    buffer_truncate(sightings, keys.rows * sizeof *all);
    auto_rows rows = db_run(db, query, columns_params(&keys, NO_PARAMS));
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct digest key;
        if (rows_copy(rows, row, SIGHTING_ROW_KEY, &key, sizeof key))
            find(sightings, &key)->value = rows_integer(rows, row, SIGHTING_ROW_VALUE);
    }
}

static void look(struct job *job, struct db *db)
{
    struct lookout *lookout = (struct lookout *)job;
    ask(db, &sql_push_counters, &lookout->accounts);
    ask(db, &sql_push_tokens, &lookout->tokens);
    lookout->has_failed = db_failure(db) != DB_OK;
    lookout->on_looked(lookout->context);
}

struct lookout *lookout_new(struct pool *pool, void (*on_looked)(void *context), void *context)
{
    struct lookout *lookout = memory_new(sizeof *lookout);
    *lookout = (struct lookout){
        {.run = look}, lane_start(pool, (struct lane_plan){"push", 1, 1, 1}), on_looked, context};
    return lookout;
}

void lookout_free(struct lookout *lookout)
{
    lane_stop(lookout->lane);
    buffer_free(&lookout->accounts);
    buffer_free(&lookout->tokens);
    free(lookout);
}

void lookout_add(struct lookout *lookout, struct watch *watch)
{
    watch->heard_at = monotonic_ms();
    LIST_INSERT_HEAD(&lookout->watches, watch, link);
}

void lookout_remove(struct watch *watch)
{
    LIST_REMOVE(watch, link);
}

void lookout_set_counter(struct lookout *lookout, struct watch *watch, int64_t counter)
{
    watch->counter = counter;
    watch->first_look = lookout->looks + 1;
}

int64_t lookout_due(const struct lookout *lookout)
{
    return lookout->is_looking || LIST_EMPTY(&lookout->watches) ? INT64_MAX : lookout->due;
}

void lookout_advance(struct lookout *lookout)
{
    int64_t now = monotonic_ms();
    if (now < lookout_due(lookout))
        return;
    buffer_truncate(&lookout->accounts, 0);
    buffer_truncate(&lookout->tokens, 0);
    const struct watch *watch;
    LIST_FOREACH(watch, &lookout->watches, link) {
        want(&lookout->accounts, watch->account);
        if (watch->token_due > now)
            continue;
        want(&lookout->tokens, watch->token);
        want(&lookout->tokens, token_hash_complement(&watch->token));
    }
    lookout->looks++;
    lookout->started_at = now;
    lookout->is_looking = lane_submit(lookout->lane, &lookout->job);
}

static void update(const struct lookout *lookout, struct watch *watch)
{
    if (watch->token_due <= lookout->started_at) {
        struct digest complement = token_hash_complement(&watch->token);
        watch->is_revoked |= !find(&lookout->tokens, &watch->token)->value &&
                             !find(&lookout->tokens, &complement)->value;
        watch->token_due = lookout->started_at + TOKEN_TRUSTED_MS;
    }
    watch->counter = find(&lookout->accounts, &watch->account)->value;
}

void lookout_collect(struct lookout *lookout)
{
    int64_t now = monotonic_ms();
    lookout->is_looking = false;
    lookout->due = now + MIN(MAX(now - lookout->started_at, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    struct watch *watch;
    LIST_FOREACH(watch, &lookout->watches, link) {
        if (!lookout->has_failed)
            watch->heard_at = now;
        watch->is_blind = now - watch->heard_at > BLIND_AFTER_MS;
        if (!lookout->has_failed && watch->first_look <= lookout->looks)
            update(lookout, watch);
    }
}
