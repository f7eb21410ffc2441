/* How other threads hand work back to the event loop. */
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

/* Runs every task, the oldest first. */
void loop_queue_run(struct loop_queue *queue);
