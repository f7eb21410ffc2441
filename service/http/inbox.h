/* How other threads hand work back to the event loop. */
#pragma once

#include <stdatomic.h>

struct letter {
    struct letter *next;
    void (*open)(struct letter *letter);
};

struct inbox {
    _Atomic(struct letter *) letters;
    int descriptor; /* Readable while there may be letters. */
};

void inbox_init(struct inbox *inbox);
void inbox_close(struct inbox *inbox);

/* From any thread. The letter may be opened and freed before this returns. */
void inbox_post(struct inbox *inbox, struct letter *letter);

/* Opens every letter, in the order of posting. */
void inbox_deliver(struct inbox *inbox);
