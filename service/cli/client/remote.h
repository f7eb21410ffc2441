/* A client of Semel's own API, for the commands. It keeps its connection between calls, sends each
 * call at most once, follows no redirect and uses no proxy. SSL_CERT_FILE names the certificates
 * to trust in place of the system's.
 *
 * One thread at a time may use a remote. libcurl keeps descriptors that survive an exec, so a
 * child must close what it does not need. */
#pragma once

#include "base/json.h"

#include <stdio.h>

struct remote;

#define auto_remote CLEANUP(remote_close) struct remote *

/* Finds Semel as endpoint.h says, and sends nothing. `data_dir` may be NULL. Returns NULL, or a
 * message for the user, which the caller frees. */
char *remote_open(const char *data_dir, struct remote **out);
void remote_close(struct remote **remote);

/* Borrowed until the next call. */
const char *remote_url(const struct remote *remote);

enum {
    REMOTE_ANSWER_LIMIT = 16 << 20,
    REMOTE_ABANDON_POLL_MS = 20,
};

/* In bytes. A total is 0 or less while it is not known. */
struct remote_progress {
    int64_t sent, to_send;
    int64_t received, to_receive;
};

struct remote_request {
    const char *target;  /* Such as "/idempotency". Build a query with remote_add_parameter. */
    const json_t *body;  /* POSTed. Without it or an upload, it is a GET. */
    int64_t deadline_ms; /* By monotonic_ms. */
    size_t answer_limit; /* Bytes. 0 stands for REMOTE_ANSWER_LIMIT. */

    /* All optional. The texts go into headers as they are, so they must have no line break. */
    const char *actor;
    struct bytes upload;
    FILE *download;    /* Takes the body of a 200, of any size, in place of what it held. */
    const char *media; /* The Content-Type of the upload, or that which the download must have. */

    /* Optional. Called about once a second at least. */
    void (*on_progress)(const struct remote_progress *progress, void *context);

    /* Optional. Asked every REMOTE_ABANDON_POLL_MS at least, and true ends the call. It runs on
     * the caller's thread, so it may also do the caller's other work. */
    bool (*abandons)(void *context);
    void *context;
};

enum remote_outcome {
    REMOTE_ANSWERED,  /* By Semel, with any status. */
    REMOTE_NO_ANSWER, /* Unreachable, cut off, too late, or answered by something else. */
    REMOTE_ABANDONED,
    REMOTE_TOO_LARGE, /* For the limit, or for the disk. Asking again does not help. */
};

/* Zero-initialised is empty. It owns `body` and `message`, and the other pointers borrow. */
struct remote_answer {
    enum remote_outcome outcome;
    bool was_sent;          /* If false, the call has certainly had no effect. */
    bool is_foreign;        /* An answer came, but it is not Semel's. */
    long status;            /* Also that of a gateway's page. 0 if none came. */
    int64_t retry_after_ms; /* 0 if the answer names none. */
    json_t *body;           /* NULL unless answered, and for a download. */
    json_t *data;           /* An object or null. Its `result` and `checkpoint` are verbatim. */
    const char *error_code; /* NULL unless Semel refused. */
    char *message;          /* Why it failed, safe for a terminal. NULL for a 2xx of Semel's. */
};

#define auto_remote_answer CLEANUP(remote_answer_free) struct remote_answer

/* Replaces `answer`, and returns its outcome. */
enum remote_outcome remote_call(struct remote *remote, const struct remote_request *request,
                                struct remote_answer *answer);
void remote_answer_free(struct remote_answer *answer);

/* Whether the same call may do better later: no answer, a 408, a 429 or a 503. */
bool remote_may_retry(const struct remote_answer *answer);

/* Adds `name=value` to the target's query, unless the value is NULL. */
void remote_add_parameter(struct buffer *target, const char *name, const char *value);
