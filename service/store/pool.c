#include "store/pool.h"

#include "base/instant.h"
#include "store/rollback.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/queue.h>

enum {
    TRUSTED_IDLE_MS = 500, /* After this long a session must answer a ping before it is used. */
    IDLE_LIMIT_MS = 10000,
    REFUSAL_WITHIN_MS = 1000, /* An attempt that fails sooner was refused, and did not time out. */
    REFUSAL_PAUSE_MS = 1000,
    SCARCE_FOR_MS = 10000,
};

struct taker {
    TAILQ_ENTRY(taker) link;
    bool is_watcher;
    int64_t deadline;
};

struct pool {
    const struct settings *settings;
    size_t size;
    struct rollback_memory *memory;
    atomic_bool standby_away;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, taker) takers;
    struct session *idle; /* The last used first, so that spare ones grow old and are closed. */
    size_t open;
    size_t opening;
    struct backend *abandoned;
    size_t abandoned_count;
    int64_t refused_at; /* When the server last refused a connection while others worked. */
};

struct pool *pool_new(const struct settings *settings, size_t size)
{
    struct pool *pool = memory_new(sizeof *pool);
    *pool = (struct pool){settings, size, rollback_memory_new(), .refused_at = -SCARCE_FOR_MS};
    TAILQ_INIT(&pool->takers);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    return pool;
}

void pool_free(struct pool *pool)
{
    for (struct session *session; (session = pool->idle);) {
        pool->idle = session->next;
        session_close(session);
    }
    free(pool->abandoned);
    free(pool->memory);
    free(pool);
}

const struct settings *pool_settings(const struct pool *pool)
{
    return pool->settings;
}

struct rollback_memory *pool_memory(const struct pool *pool)
{
    return pool->memory;
}

/* With the lock held. */
static void abandon(struct pool *pool, struct session *session)
{
    pool->abandoned =
        memory_resize(pool->abandoned, (pool->abandoned_count + 1) * sizeof *pool->abandoned);
    pool->abandoned[pool->abandoned_count++] = session->backend;
    pool->open--;
    session_close(session);
}

/* With the lock held. */
static void abandon_idle(struct pool *pool, int64_t idle_before)
{
    struct session **link = &pool->idle;
    while (*link && (*link)->idle_since >= idle_before)
        link = &(*link)->next;
    for (struct session *session; (session = *link);) {
        *link = session->next;
        abandon(pool, session);
    }
}

static void unlock_changed(struct pool *pool)
{
    if (!TAILQ_EMPTY(&pool->takers))
        pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

void pool_give(struct pool *pool, struct session *session)
{
    pthread_mutex_lock(&pool->lock);
    if (session->broken) {
        abandon(pool, session);
        /* What broke this one may have broken all, so none is used again without a ping. */
        for (struct session *other = pool->idle; other; other = other->next)
            other->idle_since = MIN(other->idle_since, monotonic_ms() - TRUSTED_IDLE_MS);
    } else {
        session->idle_since = monotonic_ms();
        session->next = pool->idle;
        pool->idle = session;
    }
    unlock_changed(pool);
}

/* One place is kept free, for the watcher to go on when its own link has gone silent. */
static bool may_open(const struct pool *pool, const struct taker *taker)
{
    bool has_room = pool->open + pool->opening + pool->abandoned_count + 1 < pool->size;
    bool just_refused = pool->open && monotonic_ms() - pool->refused_at < REFUSAL_PAUSE_MS;
    return (has_room || taker->is_watcher) && !just_refused;
}

/* False at the deadline. Otherwise `idle` is a session, or NULL with room kept for a new one. */
static bool await_turn(struct pool *pool, struct taker *taker, struct session **idle)
{
    pthread_mutex_lock(&pool->lock);
    if (taker->is_watcher)
        TAILQ_INSERT_HEAD(&pool->takers, taker, link);
    else
        TAILQ_INSERT_TAIL(&pool->takers, taker, link);
    bool served;
    while (
        !(served = TAILQ_FIRST(&pool->takers) == taker && (pool->idle || may_open(pool, taker))) &&
        monotonic_ms() < taker->deadline) {
        int64_t due = MIN(taker->deadline, monotonic_ms() + REFUSAL_PAUSE_MS);
        pthread_cond_clockwait(&pool->changed, &pool->lock, CLOCK_MONOTONIC,
                               &(struct timespec){due / 1000, due % 1000 * 1000000});
    }
    TAILQ_REMOVE(&pool->takers, taker, link);
    *idle = served ? pool->idle : NULL;
    if (*idle)
        pool->idle = (*idle)->next;
    else
        pool->opening += served;
    unlock_changed(pool);
    return served;
}

/* Closes an idle session that turns out to be dead, before it has cost a caller anything. */
static bool is_alive(struct pool *pool, struct session *session)
{
    bool dropped = session_was_dropped(session);
    if (!dropped &&
        (monotonic_ms() - session->idle_since < TRUSTED_IDLE_MS || session_answers(session)))
        return true;
    pthread_mutex_lock(&pool->lock);
    if (dropped) {
        pool->open--;
        session_close(session);
    } else {
        /* Those that have been idle as long would each cost the same wait. */
        abandon_idle(pool, session->idle_since + 1);
        abandon(pool, session);
    }
    unlock_changed(pool);
    return false;
}

/* NULL with no fault if the server has no more to give, so that the open ones must be shared. */
static struct session *open_new(struct pool *pool, struct fault *fault)
{
    struct fault own = {0};
    int64_t started = monotonic_ms();
    struct session *session = session_open(pool->settings, &own);
    pthread_mutex_lock(&pool->lock);
    pool->opening--;
    pool->open += session != NULL;
    if (!session && pool->open && monotonic_ms() - started < REFUSAL_WITHIN_MS)
        pool->refused_at = monotonic_ms();
    else if (!session)
        fault_note(fault, own.failure, own.reason);
    unlock_changed(pool);
    return session;
}

struct session *pool_take(struct pool *pool, bool is_watcher, struct fault *fault)
{
    struct taker taker = {.is_watcher = is_watcher,
                          .deadline = monotonic_ms() + pool->settings->database_timeout_ms};
    for (struct session *session; await_turn(pool, &taker, &session);) {
        if (session ? is_alive(pool, session) : (session = open_new(pool, fault)) != NULL)
            return session;
        if (fault->failure)
            return NULL;
    }
    fault_note(fault, DB_DOWN, "no connection to the database came free in time");
    return NULL;
}

bool pool_is_scarce(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    bool scarce = monotonic_ms() - pool->refused_at < SCARCE_FOR_MS;
    pthread_mutex_unlock(&pool->lock);
    return scarce;
}

void pool_trim(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    abandon_idle(pool, monotonic_ms() - IDLE_LIMIT_MS);
    pthread_mutex_unlock(&pool->lock);
}

bool pool_has_rested(struct pool *pool, int64_t since, size_t own)
{
    pthread_mutex_lock(&pool->lock);
    size_t resting = 0;
    for (const struct session *session = pool->idle; session; session = session->next)
        resting += session->idle_since < since;
    bool rested = pool->open + pool->opening == resting + own && !pool->abandoned_count;
    pthread_mutex_unlock(&pool->lock);
    return rested && !pool->standby_away && !pool_is_scarce(pool);
}

size_t pool_abandoned(struct pool *pool, struct backend **out)
{
    pthread_mutex_lock(&pool->lock);
    size_t count = pool->abandoned_count;
    *out = memory_zeroed(count, sizeof **out);
    for (size_t i = 0; i < count; i++)
        (*out)[i] = pool->abandoned[i];
    pthread_mutex_unlock(&pool->lock);
    return count;
}

void pool_note_gone(struct pool *pool, struct backend backend)
{
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < pool->abandoned_count; i++) {
        if (pool->abandoned[i].pid == backend.pid &&
            pool->abandoned[i].started_us == backend.started_us) {
            pool->abandoned[i] = pool->abandoned[--pool->abandoned_count];
            break;
        }
    }
    unlock_changed(pool);
}

void pool_note_standby_away(struct pool *pool, bool away)
{
    pool->standby_away = away;
}

bool pool_standby_is_away(const struct pool *pool)
{
    return pool->standby_away;
}
