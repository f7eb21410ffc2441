#include "http/inbox.h"

#include "base/memory.h"

#include <sys/eventfd.h>
#include <unistd.h>

void inbox_init(struct inbox *inbox)
{
    inbox->letters = NULL;
    inbox->descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    memory_require(inbox->descriptor >= 0);
}

void inbox_close(struct inbox *inbox)
{
    close(inbox->descriptor);
}

void inbox_post(struct inbox *inbox, struct letter *letter)
{
    struct letter *newest = inbox->letters;
    do
        letter->next = newest;
    while (!atomic_compare_exchange_weak(&inbox->letters, &newest, letter));
    if (!newest)
        eventfd_write(inbox->descriptor, 1);
}

void inbox_deliver(struct inbox *inbox)
{
    eventfd_t ignored;
    eventfd_read(inbox->descriptor, &ignored);
    struct letter *oldest = NULL;
    for (struct letter *letter = atomic_exchange(&inbox->letters, NULL), *next; letter;
         letter = next) {
        next = letter->next;
        letter->next = oldest;
        oldest = letter;
    }
    for (struct letter *letter = oldest, *next; letter; letter = next) {
        next = letter->next;
        letter->open(letter);
    }
}
