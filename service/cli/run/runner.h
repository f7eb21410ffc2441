/* One caller's claims, and the calls on them. */
#pragma once

#include "claims/holder.h"
#include "cli/client/remote.h"
#include "cli/run/job.h"
#include "cli/run/supervisor.h"

struct held_key {
    char *key; /* NULL if this job has no such claim. */
    struct buffer token;
    struct holder holder; /* By boot_ms. */
};

struct runner {
    const struct job *job;
    struct remote *remote;
    struct supervisor supervisor;
    const char *actor; /* NULL leaves it to a bound token. */
    char *holder;
    struct buffer fingerprint;

    /* The entry keeps the result. With --every there is one for each period, and `lock`, which is
     * never completed, keeps runs of different periods apart however long they take. */
    struct held_key entry;
    struct held_key lock;
    int64_t period_ends_at; /* By boot_ms. */

    int64_t gives_up_at;  /* When the main thread stops waiting for an answer, by boot_ms. */
    int64_t last_call_ms; /* How long the last call took. */

    /* What the grant said. */
    int64_t fence;
    int64_t attempt;
    bool may_have_run;   /* In a history that the database has lost. */
    int64_t check_after; /* Until when, by boot_ms, such a run may yet take effect. Or 0. */
    bool holds;
    int64_t max_run_at;      /* When the command must stop whatever its lease, by boot_ms. */
    int64_t checked_attempt; /* The last that the check has found not done. */
};

/* Returns NULL, or a message that the caller frees. Only an open runner needs closing. */
char *runner_open(struct runner *runner, const struct job *job);
void runner_close(struct runner *runner);

/* The bodies of calls, each a new reference. The first has only `op` and the entry's name. */
json_t *runner_body(const struct runner *runner, const char *op, const struct held_key *held);
json_t *runner_holder_body(const struct runner *runner, const char *op,
                           const struct held_key *held);
json_t *runner_claim_body(const struct runner *runner, const struct held_key *held);

/* Sends the call once, with a deadline that leaves time for another within the lease, and tells
 * the holder of `held`, unless that is NULL. `abandons` is the remote's. */
void runner_send(struct runner *runner, struct held_key *held, json_t *body,
                 bool (*abandons)(void *), void *context, struct remote_answer *answer);

/* For the main thread, where `gives_up_at` or a signal to end cuts these short. The second sends a
 * put, a fail or a release until the holder is done. */
void runner_ask(struct runner *runner, struct held_key *held, json_t *body,
                struct remote_answer *answer);
void runner_finish(struct runner *runner, struct held_key *held, json_t *body, int64_t patience_ms,
                   struct remote_answer *answer);

/* Frees the key if it may be ours, with a short patience. False if it may still be held. */
bool runner_let_go(struct runner *runner, struct held_key *held);

/* How long a caller that Semel has answered before outlasts its silence. */
int64_t runner_patience_ms(const struct runner *runner);

/* The next of a rising series of pauses, with jitter so that hosts fall out of step. */
int64_t backoff_next(int64_t *backoff_ms, const struct remote_answer *answer);
