#include "api/push/poller.h"

#include "access/subject.h"
#include "access/token.h"
#include "base/instant.h"
#include "workers/lane.h"

#include <sys/param.h>

enum {
    /* Between these, a pause is as long as the poll before it, so polls never fill a backend. */
    SHORTEST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 1000,
    TOKEN_TRUSTED_MS = 2000,
    BLIND_AFTER_MS = 5000,
};

/* What the database has for a key. 0 if it has no row. */
struct polled {
    struct digest key; /* First, so that digest_compare orders readings. */
    int64_t value;
};

struct poller {
    struct job job; /* First, so that a pointer to it is one to the poller. */
    struct lane *lane;
    void (*on_polled)(void *context);
    void *context;
    LIST_HEAD(, watch) watches;
    uint64_t polls;
    int64_t started_at;
    int64_t due;

    /* While `is_polling` is set, the rest is the worker's. */
    bool is_polling;
    struct buffer accounts; /* Readings, as are the next three. */
    struct buffer tokens;
    struct buffer erasures;
    struct buffer carers;
    bool has_failed;
};

static size_t count_of(const struct buffer *readings)
{
    return readings->size / sizeof(struct polled);
}

static void want(struct buffer *readings, struct digest key)
{
    buffer_add(readings, BYTES_OF((struct polled){key}));
}

static struct polled *find(const struct buffer *readings, const struct digest *key)
{
    return readings->size ? bsearch(key, readings->data, count_of(readings), sizeof(struct polled),
                                    digest_compare)
                          : NULL;
}

/* Leaves the readings in order, with each key once. */
static void ask(struct db *db, const struct query *query, struct buffer *readings)
{
    struct polled *all = (struct polled *)readings->data;
    if (!readings->size)
        return;
    qsort(all, count_of(readings), sizeof *all, digest_compare);
    auto_columns keys = {0};
    for (size_t i = 0; i < count_of(readings); i++) {
        if (keys.rows && !digest_compare(&all[keys.rows - 1], &all[i]))
            continue;
        all[keys.rows] = all[i];
        columns_add(&keys, PARAMS(param_bytes(BYTES_OF(all[i].key))));
    }
    buffer_truncate(readings, keys.rows * sizeof *all);
    auto_rows rows = db_run(db, query, columns_params(&keys, NO_PARAMS));
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct digest key;
        if (rows_copy(rows, row, SIGHTING_ROW_KEY, &key, sizeof key))
            find(readings, &key)->value = rows_integer(rows, row, SIGHTING_ROW_VALUE);
    }
}

static void run_poll(struct job *job, struct db *db)
{
    struct poller *poller = (struct poller *)job;
    ask(db, &sql_push_counters, &poller->accounts);
    ask(db, &sql_push_tokens, &poller->tokens);
    ask(db, &sql_push_erasures, &poller->erasures);
    ask(db, &sql_push_carers, &poller->carers);
    poller->has_failed = db_failure(db) != DB_OK;
    poller->on_polled(poller->context);
}

struct poller *poller_new(struct lane *lane, void (*on_polled)(void *context), void *context)
{
    struct poller *poller = memory_new(sizeof *poller);
    *poller = (struct poller){{.run = run_poll}, lane, on_polled, context};
    return poller;
}

void poller_free(struct poller *poller)
{
    if (!poller)
        return;
    buffer_free(&poller->accounts);
    buffer_free(&poller->tokens);
    buffer_free(&poller->erasures);
    buffer_free(&poller->carers);
    free(poller);
}

void poller_add(struct poller *poller, struct watch *watch)
{
    watch->heard_at = monotonic_ms();
    LIST_INSERT_HEAD(&poller->watches, watch, link);
}

void poller_remove(struct watch *watch)
{
    LIST_REMOVE(watch, link);
}

void poller_set_counter(struct poller *poller, struct watch *watch, int64_t counter)
{
    watch->counter = counter;
    watch->first_poll = poller->polls + 1;
}

int64_t poller_due(const struct poller *poller)
{
    return poller->is_polling || LIST_EMPTY(&poller->watches) ? INT64_MAX : poller->due;
}

static void want_access(struct poller *poller, const struct watch *watch)
{
    if (watch->sign_in->is_present) {
        want(&poller->erasures, watch->sign_in->account);
        if (watch->sign_in->grant_version)
            want(&poller->carers, watch->sign_in->grant);
    } else {
        want(&poller->tokens, watch->token);
        want(&poller->tokens, token_hash_complement(&watch->token));
    }
}

static bool has_access(const struct poller *poller, const struct watch *watch)
{
    const struct sign_in *sign_in = watch->sign_in;
    if (sign_in->is_present)
        return !subject_was_erased(sign_in, find(&poller->erasures, &sign_in->account)->value);
    struct digest complement = token_hash_complement(&watch->token);
    return find(&poller->tokens, &watch->token)->value || find(&poller->tokens, &complement)->value;
}

void poller_advance(struct poller *poller)
{
    int64_t now = monotonic_ms();
    if (now < poller_due(poller))
        return;
    buffer_truncate(&poller->accounts, 0);
    buffer_truncate(&poller->tokens, 0);
    buffer_truncate(&poller->erasures, 0);
    buffer_truncate(&poller->carers, 0);
    const struct watch *watch;
    LIST_FOREACH(watch, &poller->watches, link) {
        want(&poller->accounts, watch->account);
        if (watch->token_due <= now)
            want_access(poller, watch);
    }
    poller->polls++;
    poller->started_at = now;
    poller->is_polling = lane_submit(poller->lane, &poller->job);
}

static void update(const struct poller *poller, struct watch *watch)
{
    if (watch->token_due <= poller->started_at) {
        watch->is_revoked |= !has_access(poller, watch);
        if (watch->sign_in->grant_version) {
            int64_t version = find(&poller->carers, &watch->sign_in->grant)->value;
            watch->has_lost_grant |= !version;
            watch->has_other_grant |= version != watch->sign_in->grant_version;
        }
        watch->token_due = poller->started_at + TOKEN_TRUSTED_MS;
    }
    watch->counter = find(&poller->accounts, &watch->account)->value;
}

void poller_collect(struct poller *poller)
{
    int64_t now = monotonic_ms();
    poller->is_polling = false;
    poller->due = now + MIN(MAX(now - poller->started_at, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    struct watch *watch;
    LIST_FOREACH(watch, &poller->watches, link) {
        if (!poller->has_failed)
            watch->heard_at = now;
        watch->is_blind = now - watch->heard_at > BLIND_AFTER_MS;
        if (!poller->has_failed && watch->first_poll <= poller->polls)
            update(poller, watch);
    }
}
