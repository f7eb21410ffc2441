/* One PostgreSQL connection in pipeline mode. Only this folder uses it. */
#pragma once

#include "store/db.h"

/* The worst thing that has gone wrong so far. Zero-initialised is none. */
struct fault {
    enum db_failure failure;
    int64_t noted_us;
    char state[6]; /* The SQLSTATE, if the server gave one. */
    char reason[256];
};

/* A process of the server. Ids are used again, so its start belongs to its name. Behind a pooler a
 * session has no process of its own, and both are 0. */
struct backend {
    int64_t pid;
    int64_t started_us;
};

struct session {
    bool pooled;
    bool sharded;
    bool shows_log;   /* It may ask where its commits lie in the write-ahead log. */
    bool broken;      /* It can only be closed. */
    bool is_checked;  /* For a rollback, since it was opened. */
    bool has_written; /* A statement has changed a row since this was cleared. */
    struct backend backend;

    /* The pool's. */
    struct session *next;
    int64_t idle_since;

    /* Private. */
    const struct settings *settings;
    struct pg_conn *pg;
    int64_t round_trip_ms;
    bool warned;
    bool prepared[QUERY_COUNT];
    struct owed *owed;
    size_t owed_count;
    size_t owed_capacity;
};

/* Keeps the first line of `reason`, unless something as bad has happened already. */
void fault_note(struct fault *fault, enum db_failure failure, const char *reason);

/* NULL, with the fault noted, if there is no connection to be had. */
struct session *session_open(const struct settings *settings, struct fault *fault);
void session_close(struct session *session);

/* Queues Semel's settings and search path. Behind a pooler they last for one transaction. */
void session_tune(struct session *session, struct fault *fault);

void session_send(struct session *session, const struct query *query, struct params params,
                  struct rows **out, struct fault *fault);

/* Waits until all that is queued has left, with the same patience as the next. */
void session_push(struct session *session, int64_t patience_ms, struct fault *fault);

/* Waits for all that is queued, while the server is never silent for `patience_ms`. */
void session_sync(struct session *session, int64_t patience_ms, struct fault *fault);

/* Nothing is queued, and no transaction is open. */
bool session_is_idle(const struct session *session);

/* For an idle session: whether the server has hung up, and whether it still answers promptly. */
bool session_was_dropped(const struct session *session);
bool session_answers(struct session *session);
