/* Who is calling: a tenant, perhaps an actor, scopes, and the limits of its token. */
#pragma once

#include "base/form.h"
#include "vault/crypto.h"

enum scope {
    SCOPE_IDEMPOTENCY = 1 << 0,
    SCOPE_INGEST = 1 << 1,
    SCOPE_WRITE = 1 << 2,
    SCOPE_READ = 1 << 3,
    SCOPE_TOKENS = 1 << 4,
    SCOPE_ACCOUNT = 1 << 5,
    SCOPE_GC = 1 << 6,
    SCOPE_METRICS = 1 << 7,
    SCOPE_CLAIMS = 1 << 8,
    SCOPE_ALL = (1 << 9) - 1,
};

enum {
    TOKEN_NAME_LIMIT = IDENTIFIER_LIMIT,
    TOKEN_METHODS_LIMIT = 100,
    TOKEN_METHODS_BYTES = 4000, /* Of all their names together. */
};

/* What the access of someone who has signed in rests on, besides the token's signature. */
struct sign_in {
    bool is_present;
    struct digest account; /* The subject's own, which must not have been erased since. */
    int64_t issued_at;
    struct digest grant; /* For a carer: the key of the grant, and its version. Otherwise 0. */
    int64_t grant_version;
    bool ends_with_grant; /* The principal's expiry is the grant's, not the token's. */
};

struct principal {
    char token_id[24];
    char tenant[ACTOR_LIMIT + 1];
    char actor[ACTOR_LIMIT + 1]; /* Empty unless the token is bound. */
    unsigned scopes;
    int64_t created_at;
    int64_t expires_at;              /* 0 for never. */
    char name[TOKEN_NAME_LIMIT + 1]; /* Empty if it has none. */

    /* It expires, but until then acts for a token that never does, and so covers tokens of any
     * life. Only the link of `semel dev` is one. */
    bool stands_in;

    struct sign_in sign_in; /* Its `name` is then the subject. */

    /* The only claim methods that it may use, each ended by a NUL. With none it may use any. They
     * come last, so that principal_bytes can stop where they do. */
    size_t methods_size;
    char methods[TOKEN_METHODS_BYTES + TOKEN_METHODS_LIMIT];
};

/* The claim method after `previous`, or the first after NULL. NULL at the end, and so at once for a
 * token that may use any. To walk them:
 *
 *     for (const char *each = NULL; (each = principal_next_method(principal, each));) */
const char *principal_next_method(const struct principal *principal, const char *previous);

static inline bool principal_limits_methods(const struct principal *principal)
{
    return principal->methods_size > 0;
}

bool principal_may_use(const struct principal *principal, struct bytes claim_method);

/* Adds it unless it is there. False if there is no room. */
bool principal_add_method(struct principal *principal, struct bytes claim_method);

/* By this replica's clock. */
bool principal_has_expired(const struct principal *principal);

/* The part of the struct that is in use, which is all that a copy needs. */
struct bytes principal_bytes(const struct principal *principal);

/* 0 for an unknown name. */
unsigned scope_by_name(struct bytes name);
const char *scope_name(enum scope scope);

/* Comma-joined names. Reading gives 0 if any is unknown. */
unsigned scopes_read(const char *list);
void scopes_write(struct buffer *out, unsigned scopes);

unsigned scopes_with_implied(unsigned scopes);
bool principal_allows(const struct principal *principal, unsigned scopes);

/* Whether `other` is no wider than `principal` in tenant, actor, scopes and methods, and lives no
 * longer. */
bool principal_covers(const struct principal *principal, const struct principal *other);
