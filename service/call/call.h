/* One call of a method: what its door gives it, and what its handler answers. */
#pragma once

#include "call/exchange.h"
#include "call/method.h"
#include "call/precondition.h"

struct call {
    struct job job;

    /* Set by the door. The call owns `args` and borrows the rest. */
    struct exchange *exchange;
    const struct method *method;
    json_t *args;
    const char *actor;       /* As the door was told it, or NULL. */
    const char *actor_field; /* Where the door reads it, for messages. */
    const char *id;
    struct precondition precondition;
    bool offers_dry_run; /* Its answers have room to say that nothing was written. */
    struct bytes replay_key;
    const char *replay_space;  /* Keeps the keys of one door apart from those of others. */
    struct claim_round *round; /* For a claim that is one of a batch. */
    void (*done)(struct call *call);
    void *context;

    struct digest account;
    bool dry_run;
    struct outcome outcome;
    int64_t refused_ids[SHAPE_STABLE]; /* By the guard, for each shape. */
    /* Of the tokens that it revoked, or may have, and of the accounts whose subject or carers lose
     * access. The door takes them out of its cache. */
    struct buffer revoked_hashes;
};

/* Takes the reference to `args`. */
struct call *call_new(struct exchange *exchange, const struct method *method, json_t *args,
                      void (*done)(struct call *call));
void call_free(struct call *call);

/* For handlers. */
void call_finish(struct call *call);
bool call_allows(const struct call *call, enum scope scope);
const char *call_actor(const struct call *call); /* Whose records it is on. */
struct service *call_service(const struct call *call);
void call_note_issues(struct call *call, const json_t *issues);

/* Counts what stored rows of that size will take once they are opened and shown. False, with
 * nothing counted, if the buffer budget has no room: answer "unavailable". */
bool call_has_room_for(const struct call *call, size_t stored_bytes);

/* Whether the client has gone or the replica is stopping. */
bool call_is_abandoned(const struct call *call);

/* Whether the client has closed the connection, or its sending side. */
bool call_client_is_gone(const struct call *call);

/* Fails a call whose client is gone. */
void call_give_up(struct call *call);
