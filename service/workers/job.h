/* A piece of work for a lane, and whose it is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct db;

/* Any numbers that tell them apart. 0 is nobody: such a job has a turn like a tenant's or an
 * account's, but may take any free worker. */
struct owner {
    uint64_t tenant;
    uint64_t account;
};

struct job {
    void (*run)(struct job *job, struct db *db);
    struct owner owner;
    bool shares; /* `run` takes a list, of this job and others that have the same function. */
    struct job *next;

    /* The lane's. */
    int64_t queued_us;
    int64_t due; /* 0 unless it is deferred. */
    TAILQ_ENTRY(job) deferral;
};
