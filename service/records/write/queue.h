/* Where writes wait: a queue for each account, which only one worker serves at a time.
 *
 * A worker takes whatever is waiting across accounts, with no timer, and sends it through the
 * pipeline in one transaction. An account that is locked elsewhere is set aside for a moment, and
 * holds no worker. A large batch, and each call of a transaction that failed, goes alone on workers
 * of another lane, so that it neither stalls nor fails the rest. */
#pragma once

#include "call/call.h"

struct write_queue;

struct write_queue *write_queue_start(const struct settings *settings, struct pool *pool);

/* Every call must have finished. */
void write_queue_stop(struct write_queue *queue);

/* Takes a call of a method that writes records, and finishes it on any thread. */
void write_queue_submit(struct write_queue *queue, struct call *call);

/* The lane on which accounts share transactions. */
struct lane *write_queue_lane(const struct write_queue *queue);
void write_queue_record_depth(struct write_queue *queue);
