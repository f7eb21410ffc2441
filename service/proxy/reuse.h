/* What a key comes to when its entry is another request's, and the entries that it takes to tell.
 * For keyed.c. */
#pragma once

#include "claims/local_holder.h"
#include "proxy/request.h"

struct reuse {
    /* The owner sets these. */
    struct proxy_request *request;
    const struct claim_call *claim; /* With the entry's names, and the last claim's verdict. */
    struct owner owner;
    struct digest fingerprint;
    /* The end of reuse_judge and of reuse_find_delivery: one of these, on the request's loop. With
     * the first, the request has its refusal or its answer. A fence names an entry to replace. */
    void (*on_answered)(struct reuse *reuse);
    void (*on_claim)(struct reuse *reuse, struct optional_digest fingerprint, int64_t fence);

    /* Private. */
    struct optional_digest format_2_fingerprint;
    struct claim_call lookup;
    struct loop_task task;
    void (*then)(struct reuse *reuse);
    void (*on_kept)(struct reuse *reuse);
    char redirect_key[33];
    struct bytes redirect;
    int judged;
};

/* Does now, on any thread, the hashing that would otherwise be done on the loop if it is needed. */
void reuse_prepare(struct reuse *reuse);

/* For a claim that met VERDICT_KEY_REUSE. */
void reuse_judge(struct reuse *reuse);

/* Before a webhook's claim: a proxy that was set up flag by flag stored it under its bare id. */
void reuse_find_delivery(struct reuse *reuse);

/* Stores a redirect that is about to free the key, so that the same request gets it again once the
 * key has gone to its target. The result is borrowed until `on_kept`, which comes in any case. */
void reuse_keep_redirect(struct reuse *reuse, struct bytes result,
                         void (*on_kept)(struct reuse *reuse));

void reuse_free(struct reuse *reuse);
