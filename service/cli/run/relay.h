/* Passes one of the command's streams on, and keeps its end. Each has a thread, so that a reader
 * who stalls holds up the command, but no signal, heartbeat or result. */
#pragma once

#include "base/buffer.h"

#include <pthread.h>

enum {
    TAIL_LIMIT = 64 * 1024
};

struct tail {
    struct buffer bytes; /* At least the last TAIL_LIMIT. */
    size_t total;
};

struct relay {
    int from;
    int to;
    int wake;
    pthread_t thread;
    _Atomic int error;    /* Why the output could not be written, or 0. */
    pthread_mutex_t lock; /* Over reading `from`, and over what follows. */
    struct tail tail;
    struct buffer rest; /* What sealing took out of the pipe. */
    bool is_sealed;
};

/* Takes `from`, a pipe. */
void relay_start(struct relay *relay, int from, int to);

/* Takes in what the pipe holds now, and waits for no writer. Then the tail is whole. */
void relay_seal(struct relay *relay);

/* Waits until the reader has it all, or until `deadline` by boot_ms. Then frees the tail. */
void relay_finish(struct relay *relay, int64_t deadline);

/* Returns 0 or an errno. A reader that has gone wanted no more, so that is no error. */
int stream_write(int descriptor, struct bytes bytes);
