/* How other threads hand work back to an event loop. */
#pragma once

#include <stdatomic.h>

struct loop_task {
    struct loop_task *next;
    void (*run)(struct loop_task *task);
};

struct loop_queue {
    _Atomic(struct loop_task *) tasks;
    int descriptor; /* Readable while there may be tasks. */
};

void loop_queue_init(struct loop_queue *queue);
void loop_queue_close(struct loop_queue *queue);

/* From any thread. The task may be run and freed before this returns. */
void loop_queue_push(struct loop_queue *queue, struct loop_task *task);

/* From any thread: ends the loop's wait, with no task. */
void loop_queue_wake(struct loop_queue *queue);

/* Runs every task, the oldest first. */
void loop_queue_run(struct loop_queue *queue);
