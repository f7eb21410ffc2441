/* One call on one key, from its checks to its answer. */
#pragma once

#include "base/trace.h"
#include "claims/claim.h"
#include "claims/label.h"
#include "store/values.h"
#include "workers/job.h"

struct claim_call {
    struct job job; /* First. */

    /* What is asked. */
    struct digest key;
    struct claim_request request;
    bool has_account;
    struct uuid account;
    struct digest whole_account; /* With a tenant. */
    const char *tenant;          /* NULL for an entry that gets no label. */
    struct label given; /* What the call itself says: its names, and its holder or resolver. */

    /* What was read, and what follows from it. */
    bool has_row;
    bool row_names_account;
    struct claim_entry stored;
    struct buffer opened; /* The stored payload and label, where the decision needs them. */
    struct buffer label_text;
    struct label label;
    /* These three are for grants.h. */
    struct row_place place;
    uint32_t label_key_id;
    bool keeps_label;
    int64_t read_at_us;
    struct decision decision;

    /* For batcher.h, which sets the last three. */
    int64_t wait_ms;
    bool (*abandoned)(struct claim_call *claim);   /* Whether to stop waiting. */
    void (*on_decision)(struct claim_call *claim); /* Optional. May overrule it. */
    void (*done)(struct claim_call *claim);
    struct service *service;
    int64_t submitted_at;
    int64_t contended_at;

    /* Where it comes from the API: its call, and one block for all the texts above. */
    struct call *call;
    struct bytes token; /* Followed by a NUL. */
    char *texts;
    struct trace_id trace;
    size_t room; /* What its answer has taken of its batch's. */
};

/* Fills in the key, account and tenant of a claim whose `given` has its method and key. */
void claim_call_identify(struct claim_call *claim, const struct vault *vault, const char *tenant,
                         const struct digest *account);

/* Frees what was read. */
void claim_call_free(struct claim_call *claim);

/* The entry's result or checkpoint after the decision. Borrowed, and absent if there is none. */
struct bytes claim_call_payload(const struct claim_call *claim);

/* Likewise its label, but for the history. */
struct label claim_call_label(const struct claim_call *claim);
