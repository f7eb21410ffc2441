/* What an entry is, for the people who look for it. It is stored sealed, in the column `label`. */
#pragma once

#include "base/encoding.h"
#include "vault/vault.h"

enum {
    LABEL_ERROR_LIMIT = 500
};

/* All of its text is borrowed, and absent where there is none. */
struct label {
    struct bytes method;
    struct bytes actor;
    struct bytes key;

    /* Of the attempt with this fence, which is not the entry's if another has stored the result. */
    int64_t fence;
    bool holds;
    struct bytes holder;
    struct bytes trace_id;
    struct bytes error; /* As its holder reported it. */

    /* The last resolve, if `resolved_at` is not 0. */
    int64_t resolved_at;
    bool was_done;
    struct bytes resolver_id;
    struct bytes resolver_name;
    struct bytes reason;

    struct bytes history; /* See history.h. */
};

void label_write(struct buffer *out, const struct label *label);

/* False if the text is no label. Otherwise `out` borrows from it. */
bool label_read(struct bytes text, struct label *out);

/* The keyed hashes by which entries are searched. An account has one for its claims, and another
 * for the answers that are kept under its Idempotency-Keys. */
struct uuid label_hash_tenant(const struct vault *vault, const char *tenant);
int64_t label_hash_method(const struct vault *vault, const char *tenant, struct bytes method);
int64_t label_hash_key(const struct vault *vault, const char *tenant, struct bytes key);
struct uuid label_claims_of(const struct digest *account);
struct uuid label_answers_of(const struct digest *account);
