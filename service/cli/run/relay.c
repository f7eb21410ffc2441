#include "cli/run/relay.h"

#include "base/instant.h"
#include "cli/run/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

int stream_write(int descriptor, struct bytes bytes)
{
    while (bytes.size) {
        ssize_t written = write(descriptor, bytes.data, bytes.size);
        if (written >= 0)
            bytes = (struct bytes){bytes.data + written, bytes.size - (size_t)written};
        else if (errno == EAGAIN)
            poll(&(struct pollfd){descriptor, POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno == EPIPE || errno == ECONNRESET ? 0 : errno;
    }
    return 0;
}

static void tail_add(struct tail *tail, struct bytes bytes)
{
    struct buffer *kept = &tail->bytes;
    if (kept->size > (size_t)4 * TAIL_LIMIT) {
        memmove(kept->data, kept->data + kept->size - TAIL_LIMIT, TAIL_LIMIT);
        buffer_truncate(kept, TAIL_LIMIT);
    }
    buffer_add(kept, bytes);
    tail->total += bytes.size;
}

/* Moves what the pipe holds into the tail and into `out`. The caller has the lock. */
static void take(struct relay *relay, struct buffer *out)
{
    int waiting = 0;
    if (ioctl(relay->from, FIONREAD, &waiting) != 0 || waiting <= 0)
        return;
    ssize_t size = read(relay->from, buffer_extend(out, (size_t)waiting), (size_t)waiting);
    buffer_truncate(out, size > 0 ? (size_t)size : 0);
    tail_add(&relay->tail, buffer_bytes(out));
}

/* Output that cannot be written is still read and kept, so the job is not left half done. */
static void *pass_on(void *argument)
{
    struct relay *relay = argument;
    struct pollfd events[] = {{relay->from, POLLIN}, {relay->wake, POLLIN}};
    for (bool is_last = false; !is_last;) {
        poll(events, COUNT(events), -1);
        if (events[0].revents == POLLHUP)
            events[0].fd = -1;
        auto_buffer chunk = {0};
        pthread_mutex_lock(&relay->lock);
        is_last = relay->is_sealed;
        if (!is_last)
            take(relay, &chunk);
        pthread_mutex_unlock(&relay->lock);
        if (!relay->error)
            relay->error = stream_write(relay->to, buffer_bytes(is_last ? &relay->rest : &chunk));
    }
    return NULL;
}

void relay_start(struct relay *relay, int from, int to)
{
    *relay = (struct relay){
        .from = from, .to = to, .wake = eventfd(0, EFD_CLOEXEC), .lock = PTHREAD_MUTEX_INITIALIZER};
    memory_require(relay->wake >= 0 && fcntl(from, F_SETFL, O_NONBLOCK) == 0 &&
                   pthread_create(&relay->thread, NULL, pass_on, relay) == 0);
}

void relay_seal(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    if (!relay->is_sealed)
        take(relay, &relay->rest);
    relay->is_sealed = true;
    pthread_mutex_unlock(&relay->lock);
    eventfd_write(relay->wake, 1);
}

void relay_finish(struct relay *relay, int64_t deadline)
{
    relay_seal(relay);
    if (deadline == NEVER) {
        pthread_join(relay->thread, NULL);
    } else {
        while (pthread_tryjoin_np(relay->thread, NULL) != 0) {
            if (boot_ms() >= deadline)
                return; /* The thread keeps the buffers, and ends with the process. */
            sleep_us(1000);
        }
    }
    buffer_free(&relay->tail.bytes);
    buffer_free(&relay->rest);
    close(relay->from);
    close(relay->wake);
}
