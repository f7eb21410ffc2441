/* A method is declared once, and every door reaches it through call_start, which checks scope,
 * actor and fields. So no door can lose a guarantee. */
#pragma once

#include "call/principal.h"
#include "call/route.h"
#include "call/service.h"

struct call;
struct db;
struct kind;
struct ledger;
struct write_stages;

struct method {
    const char *name;
    enum scope scope; /* 0 if it needs none. */
    const struct form *form;
    const struct kind *kind;
    enum scope other_scope; /* Optional: either of the two allows it. */
    bool has_no_account;
    enum lane_id lane;

    /* Exactly one of these. `start` must see that call_finish is called. */
    void (*start)(struct call *call);
    void (*work)(struct call *call, struct db *db);
    void (*read)(struct call *call, struct ledger *ledger); /* In a snapshot of the account. */
    const struct write_stages *write;                       /* In the pipeline. */
    void (*change)(struct call *call, struct db *db); /* In a transaction, but on no account. */

    /* Optional. Runs when the outcome is final, be it a failure or a replay. */
    void (*conclude)(struct call *call);

    int op;               /* An `enum claim_op`. */
    const char *id_field; /* The field that the id in the path stands for. */
    bool is_conditional;  /* It heeds If-None-Match, and If-Match if it writes. */
    bool needs_client;    /* It is long, and is called off once nobody waits for its answer. */

    const struct answer_form *answers; /* Ends with one that has no status. */
    struct route route;                /* Nameless if only JMAP or MCP reaches it. */
};

static inline bool method_takes_replay_key(const struct method *method)
{
    return method->write || method->change;
}
