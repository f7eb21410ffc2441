#include "server/loop_queue.h"

#include "base/memory.h"

#include <sys/eventfd.h>
#include <unistd.h>

void loop_queue_init(struct loop_queue *queue)
{
    queue->tasks = NULL;
    queue->descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    memory_require(queue->descriptor >= 0);
}

void loop_queue_close(struct loop_queue *queue)
{
    close(queue->descriptor);
}

void loop_queue_wake(struct loop_queue *queue)
{
    eventfd_write(queue->descriptor, 1);
}

void loop_queue_push(struct loop_queue *queue, struct loop_task *task)
{
    struct loop_task *newest = queue->tasks;
    do
        task->next = newest;
    while (!atomic_compare_exchange_weak(&queue->tasks, &newest, task));
    if (!newest)
        loop_queue_wake(queue);
}

void loop_queue_run(struct loop_queue *queue)
{
    eventfd_t ignored;
    eventfd_read(queue->descriptor, &ignored);
    struct loop_task *oldest = NULL;
    for (struct loop_task *task = atomic_exchange(&queue->tasks, NULL), *next; task; task = next) {
        next = task->next;
        task->next = oldest;
        oldest = task;
    }
    for (struct loop_task *task = oldest, *next; task; task = next) {
        next = task->next;
        task->run(task);
    }
}
