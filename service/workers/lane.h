/* A bounded queue and the workers that serve it. Each borrows a connection for each job.
 *
 * A worker takes whatever is waiting, up to the lane's batch size, with no timer: under load many
 * jobs share a round trip, and a lone job waits for nobody. */
#pragma once

#include "store/db.h"

struct job {
    struct job *next;
    int64_t due;
    /* On a lane that batches, all jobs have the same function, and it is given the whole list. */
    void (*run)(struct job *job, struct db *db);
};

struct lane_plan {
    const char *name;
    size_t workers;
    size_t batch;
    size_t capacity;
    bool watches; /* Its worker is the pool's watcher. */
};

struct lane;

struct lane *lane_start(struct pool *pool, struct lane_plan plan);

/* Runs the jobs that are left, then frees the lane. */
void lane_stop(struct lane *lane);

/* False if the queue is full. Once it is accepted, the job may finish at any moment. */
bool lane_submit(struct lane *lane, struct job *job);

/* The same for a list of jobs, all or none. It may take the queue past its capacity. */
bool lane_submit_all(struct lane *lane, struct job *jobs);

/* Queues an accepted job again after a delay, during which it holds no worker. */
void lane_defer(struct lane *lane, struct job *job, int64_t delay_ms);

/* Between these two calls no worker is woken for just a few jobs, so that those submitted meanwhile
 * travel together. For one thread only. */
void lane_hold(struct lane *lane);
void lane_release(struct lane *lane);

void lane_record_depth(struct lane *lane);
