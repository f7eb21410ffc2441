/* Where writes wait: a queue for each account, which only one worker serves at a time.
 *
 * A worker takes whatever is waiting across accounts, with no timer, and sends it through the
 * pipeline in one transaction. An account that is locked elsewhere is set aside for a moment, and
 * holds no worker. A large batch, and each call of a transaction that failed, goes alone, so that
 * it neither stalls nor fails the rest. */
#pragma once

#include "call/call.h"

struct write_queue;

struct write_queue *write_queue_new(const struct settings *settings, struct lane *lane);

/* The lane must have stopped. */
void write_queue_free(struct write_queue *queue);

/* Takes a call of a method that writes records, and finishes it on any thread. */
void write_queue_submit(struct write_queue *queue, struct call *call);

void write_queue_record_depth(struct write_queue *queue);
