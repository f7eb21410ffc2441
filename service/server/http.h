/* One request, as the server and its handler share it. All of this is for its loop's thread, unless
 * it says otherwise. */
#pragma once

#include "base/buffer.h"
#include "base/problem.h"
#include "base/settings.h"
#include "server/loop_queue.h"
#include "workers/budget.h"

#include <sys/queue.h>
#include <sys/socket.h>

enum {
    SMALL_BYTES = 16 << 10 /* A body or answer up to this size is never refused for want of room. */
};

#define NO_BODY INT64_C(-2)
#define UNKNOWN_LENGTH INT64_C(-1)

/* What a handler sees of an event loop. */
struct loop {
    void *context;  /* The server's. */
    void *state;    /* The handler's own, for this loop. */
    int descriptor; /* One that the handler wants watched, or -1. */
    struct loop_queue queue;
    struct buffer log; /* Lines, which are written after each round. */
    struct budget *budget;
    int64_t drain_until; /* 0 until the server drains. */
};

struct http_request {
    struct loop *loop;
    int64_t started_us;

    /* Known from on_head on. `host` lasts only as long as the connection has the request. */
    char *verb;
    char *target;      /* A path with its query, or "*". */
    struct bytes host; /* An absolute target's authority, or else Host. Absent only in HTTP/1.0. */
    int64_t length;    /* Of the body, or NO_BODY, or UNKNOWN_LENGTH. */
    bool is_http_1_0;
    bool is_beyond_cap; /* It is refused for that, unless on_head clears this. */
    uint64_t received;

    const struct problem *refusal;
    const char *refusal_message;
    bool is_refused_early;
    bool is_suspended;
    bool is_answered; /* The answer's head is on its way. */
    struct charge charge;

    /* The handler sets these. */
    struct payer payer;
    int64_t extra_drain_ms; /* How much longer than others its client may take in a drain. */

    /* The server's own. */
    struct connection *connection; /* NULL from on_end on. */
    LIST_ENTRY(http_request) link;
    struct loop_task resumption;
    char *authority;
    struct MHD_Response *response;
    ssize_t (*read)(struct http_request *request, uint64_t position, char *out, size_t room);
    bool expects_continue;
    bool is_last;       /* The connection closes after the answer. */
    bool was_suspended; /* And the handler has not been called since. */
};

/* The struct of which `pointer` is that member. */
#define OWNER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* For the server: a request with `size` zeroed bytes in all. */
struct http_request *http_new(struct loop *loop, size_t size, const char *target);

/* From on_end on. It frees the handler's struct too. */
void http_free(struct http_request *request);

static inline bool http_has_connection(const struct http_request *request)
{
    return request->connection != NULL;
}

/* Notes a refusal for the handler to answer with. The first stands. `message` is static, or NULL
 * for the problem's own. */
void http_refuse(struct http_request *request, const struct problem *problem, const char *message);

/* Where the body's end is in doubt, or it is not wanted: on_ready follows on_head at once, and the
 * connection closes. It replaces a refusal that was not early. */
void http_refuse_early(struct http_request *request, const struct problem *problem,
                       const char *message);

/* Makes what the request holds of the budget `bytes` in all. False if there is no room. For
 * whichever thread has the request. */
bool http_charge(struct http_request *request, size_t bytes, enum pace pace);
void http_refuse_for_room(struct http_request *request);

/* Adds to a body that is held in memory, and charges for it. Once the request is refused, for want
 * of room or before, it empties the body instead. */
void http_keep_body(struct http_request *request, struct buffer *body, struct bytes data);

/* Wanted bytes earn their sender time: in proportion, or for a stream a whole timeout. */
void http_credit_upload(struct http_request *request, size_t bytes);
void http_credit_stream(struct http_request *request);

/* A suspended request is left alone, has no deadline, and keeps its connection, so another thread
 * may have it. Both do nothing if it is so already. */
void http_suspend(struct http_request *request);
void http_resume(struct http_request *request);

/* From any thread, once for each suspension. Do not touch the request afterwards. */
void http_resume_later(struct http_request *request);

/* Ends the connection so that no answer on it can look whole. */
void http_cut(struct http_request *request);
bool http_drain_is_over(const struct http_request *request, int64_t now);

/* For whichever thread has a suspended request. TCP does not tell a client that has closed from one
 * that has only finished sending: both have left. Only a reset or an error is broken. */
bool http_client_has_left(const struct http_request *request);
bool http_is_broken(const struct http_request *request);

const struct sockaddr *http_peer(const struct http_request *request);
