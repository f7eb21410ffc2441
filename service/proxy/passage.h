/* One request on its way through the proxy, for the files of this folder and no others. It lives
 * until its caller has been answered and its key, if it has one, has been settled. */
#pragma once

#include "call/service.h"
#include "proxy/plan.h"
#include "proxy/refusals.h"
#include "proxy/upstream.h"
#include "server/connection.h"
#include "server/lingering.h"
#include "server/loop_queue.h"
#include "workers/budget.h"

enum {
    KEYED_BODY_LIMIT = 32 << 20,
    UNCOUNTED_BYTES = 16 << 10, /* A body up to this size is never refused for want of room. */
};

/* What one of the proxy's loops holds. */
struct proxy {
    pthread_t thread;
    struct dealer *dealer; /* The first loop's alone. */
    atomic_int dealt;      /* Its connections, and those on their way to it. */
    struct plan plan;
    struct service *service;
    struct budget *budget;
    struct MHD_Daemon *daemon;
    struct loop_queue queue;
    struct connections connections;
    struct lingering lingering;
    struct upstream upstream;
    LIST_HEAD(, passage) passages;
    struct passage *overdrawn; /* The one whose answer may exceed the buffer budget. */
    struct buffer log;
    int64_t drain_until; /* 0 until the replica stops. */
};

struct passage {
    struct proxy *proxy;
    LIST_ENTRY(passage) link;
    int64_t started_us;

    /* NULL once the caller has been answered or has gone. */
    struct MHD_Connection *mhd;
    struct connection *connection;
    bool is_suspended;
    bool was_suspended; /* And the handler has not been called since. */
    bool was_probed;
    bool has_reply;
    bool knows_no_chunks; /* HTTP/1.0. */
    bool is_last;         /* The connection closes after the reply. */

    char *verb; /* NULL until the head has come. */
    struct message message;
    uint64_t received;
    struct transfer transfer;
    struct charge charge;

    char *key; /* NULL for a request that only passes through. */
    struct keyed *keyed;
    bool is_held;       /* The caller sees nothing until the key's entry says so. */
    bool is_own_answer; /* `transfer.answer` is whole, and came from no transfer. */

    const struct problem *refusal;
    const char *refusal_message;
    bool refused_early;
    const char *event; /* Static. */
    char entry_id[17];
};

#define PASSAGE_OF(pointer, member) \
    ((struct passage *)((char *)(pointer)-offsetof(struct passage, member)))

struct passage *passage_new(struct proxy *proxy, struct MHD_Connection *mhd, const char *target);

/* Frees it, unless its caller or its key still needs it. */
void passage_release(struct passage *passage);

/* The first refusal stands. `message` is static, or NULL for the problem's own. */
void passage_refuse(struct passage *passage, const struct problem *problem, const char *message);

/* Likewise, for a transfer that has ended without a whole answer. */
void passage_refuse_for_upstream(struct passage *passage);

/* Makes what it holds of the buffer budget `bytes` in all. False if there is no room. */
bool passage_charge(struct passage *passage, size_t bytes, enum pace pace);

/* Lets a full transfer buffer more, until it has over `most`. False once it has. While the budget
 * has no room the transfer stays full, so call it again now and then. */
bool passage_widen_window(struct passage *passage, size_t most);

/* Ends the connection so that no answer on it can look whole. */
void passage_cut(struct passage *passage);

/* Both do nothing if it is so already. */
void passage_suspend(struct passage *passage);
void passage_resume(struct passage *passage);
