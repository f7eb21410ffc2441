/* A bounded queue and the workers that serve it, in the order that turns.h gives. Each borrows a
 * connection for each job. Any thread may call.
 *
 * Jobs that share are taken with whatever else is waiting, with no timer: under load many share a
 * round trip, and a lone one waits for nobody. */
#pragma once

#include "store/db.h"
#include "workers/job.h"

struct lane_plan {
    const char *name;
    size_t workers;
    size_t share_limit; /* The most jobs in one run. */
    size_t capacity;
    size_t sharing_workers; /* The most runs of one tenant at a time. Fewer make larger ones. */
};

struct lane;

struct lane *lane_start(struct pool *pool, struct lane_plan plan);

/* Runs the jobs that are left. */
void lane_stop(struct lane *lane);

/* Once every thread that may have given it a job has ended. */
void lane_free(struct lane *lane);

bool lane_has_room(struct lane *lane, struct owner owner);

/* False if its owner has no room in the queue. Once it is accepted, the job may finish at any
 * moment. */
bool lane_submit(struct lane *lane, struct job *job);

/* The same for a list of one tenant's jobs, all or none. It may take the queue past its capacity.
 */
bool lane_submit_all(struct lane *lane, struct job *jobs);

/* Queues a job that must not be refused, after a delay during which it holds no worker. */
void lane_defer(struct lane *lane, struct job *job, int64_t delay_ms);

/* Takes back a job that is still waiting out its delay. False if it is not. */
bool lane_withdraw(struct lane *lane, struct job *job);

/* Between these two calls no worker is woken for just a few jobs, so that those submitted meanwhile
 * travel together. */
void lane_hold(struct lane *lane);
void lane_release(struct lane *lane);

void lane_record_depth(struct lane *lane);
