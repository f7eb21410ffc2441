/* Whose job runs next. Tenants take turns, and so do a tenant's accounts, so that the one who
 * floods is the one who waits.
 *
 * Nobody takes the last worker: a tenant that has a job running leaves one free for the others, and
 * an account that has one running leaves two. The caller locks. */
#pragma once

#include "workers/job.h"

#include <stddef.h>

enum {
    TURNS_BUCKETS = 1024,
    /* Jobs of several tenants share a run only up to this many, so that none waits for another's
     * large one. */
    TURNS_MIXED_LIMIT = 32,
};

struct queue;
TAILQ_HEAD(queues, queue);

struct turns {
    size_t depth;

    /* Private. */
    size_t share_limit;
    size_t sharing_workers;
    size_t free_workers;
    struct queues tenants; /* Those that have jobs waiting, in their turn. */
    size_t tenant_count;
    struct queue *buckets[TURNS_BUCKETS];
};

/* What one worker has taken. */
struct turn {
    struct job *jobs;

    /* Private. */
    struct queue *tenants[TURNS_MIXED_LIMIT];
    size_t tenant_count;
    struct queue *account; /* NULL for jobs that share. */
};

/* Up to `share_limit` jobs share a run, and a tenant has `sharing_workers` such runs at a time. */
void turns_init(struct turns *turns, size_t workers, size_t sharing_workers, size_t share_limit);

/* Beyond `capacity`, there is room only for an owner that has less than its part of it. */
bool turns_have_room(struct turns *turns, struct owner owner, size_t capacity);

void turns_add(struct turns *turns, struct job *job);

/* Whether a free worker would get something. */
bool turns_have_work(const struct turns *turns);

/* False if nothing may run now. Otherwise a worker counts as busy until turns_end. */
bool turns_take(struct turns *turns, struct turn *out);
void turns_end(struct turns *turns, const struct turn *turn);

/* Takes a job that was added before that time on the monotonic clock, whoever is running, for a
 * worker that only refuses it. NULL if there is none. */
struct job *turns_take_older(struct turns *turns, int64_t before_us);
