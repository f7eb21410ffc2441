/* Requests to the upstream, on libcurl's multi interface. All of it is for one loop's thread. */
#pragma once

#include "base/collections.h"
#include "proxy/answer.h"
#include "proxy/sockets.h"
#include "server/http.h"

#include <curl/curl.h>
#include <sys/queue.h>

enum {
    WINDOW_BYTES = 64 << 10
};

enum ending {
    ENDING_NONE,
    ENDING_COMPLETE,
    ENDING_NEVER_SENT,
    ENDING_BROKEN,
    ENDING_SILENT,
    ENDING_OVERDUE,
};

struct message {
    const char *verb;
    const char *target;
    struct lines lines;
    char *untrusted_host; /* An X-Forwarded-Host that was left out of the lines, or NULL. */
    int64_t length;       /* Or NO_BODY, or UNKNOWN_LENGTH. */
    struct buffer body;   /* What has come and is not yet sent. */
    bool is_whole;        /* No more of it will come. */
};

/* Zero-initialised has not started. */
struct transfer {
    struct answer answer; /* Its body has what the owner has not taken yet, from `taken` on. */
    size_t taken;
    size_t window; /* With this much in the body, the upstream has to wait. */
    int64_t length;
    bool has_head;
    bool is_full;
    enum ending ending;

    /* Private. */
    struct upstream *upstream;
    void (*on_change)(struct transfer *transfer);
    struct message *message;
    size_t sent;
    int64_t received;
    CURL *easy;
    struct curl_slist *headers;
    int sends;
    bool met_closed_connection; /* And sent nothing on it. */
    bool wants_new_connection;
    bool is_starved;
    bool has_streamed;
    bool has_changed;
    int64_t heard_at;
    TAILQ_ENTRY(transfer) change_link;
};

struct upstream {
    CURLU *origin;
    int64_t timeout_ms;
    bool has_name; /* Its address is looked up, and so may change. */
    CURLM *multi;
    struct sockets sockets; /* Its descriptor is readable when upstream_run has work. */
    int64_t due;            /* Or there is some at this time. */
    struct list spare_handles;
    const char *certificates;
    TAILQ_HEAD(, transfer) changed;
};

void upstream_open(struct upstream *upstream, const char *origin, int64_t timeout_ms);
void upstream_close(struct upstream *upstream);

/* When upstream_run next has work without that, by monotonic_ms. */
int64_t upstream_due(const struct upstream *upstream);

/* Moves bytes, and calls `on_change` of the transfers that have news. */
void upstream_run(struct upstream *upstream, bool is_readable);

/* Whether the method is one that changes nothing, and so takes no key. */
bool message_is_safe(const struct message *message);
bool message_has_body(const struct message *message);

void transfer_start(struct transfer *transfer, struct upstream *upstream, struct message *message,
                    void (*on_change)(struct transfer *transfer));

/* After the message has grown, the window has widened, or the answer's body has been taken. */
void transfer_go_on(struct transfer *transfer);

/* Copies from the answer's body. 0 if nothing is there now. */
size_t transfer_take(struct transfer *transfer, char *out, size_t size);

/* Ends it if the upstream has been silent for too long. Call it now and then. */
void transfer_check(struct transfer *transfer, int64_t now);

/* Ends it so, unless it has ended. */
void transfer_stop(struct transfer *transfer, enum ending ending);
void transfer_free(struct transfer *transfer);

static inline bool transfer_is_running(const struct transfer *transfer)
{
    return transfer->easy != NULL;
}
