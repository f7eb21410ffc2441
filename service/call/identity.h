/* An identity that has passed the guard. Only this module can make one, and the ledger and the
 * hashing take nothing else, so a record cannot be written under an id that was not classified. */
#pragma once

#include "call/guard.h"
#include "vault/vault.h"

struct identity;

/* What an id is unique within, inside an account. */
struct identity_scope {
    const char *kind;
    const char *source; /* NULL for an idempotencyKey. */
    const char *type;   /* Only for a measurement's externalId. */
};

#define auto_identity CLEANUP(identity_free_at) struct identity *

/* NULL if the text is absent or the guard refuses it. */
struct identity *identity_new(struct identity_scope scope, struct bytes text);

/* The guard's one exemption. A backup holds ids that the server itself accepted, perhaps under an
 * older release's rules. Refusing one would lose its record, or let a deleted dose return.
 * Only files/backup/restore.c may call this, which tests/guard enforces. */
struct identity *identity_unguarded(struct identity_scope scope, struct bytes text);

void identity_free_at(struct identity **identity);

struct digest identity_hash(const struct identity *identity, const struct vault *vault,
                            const struct digest *account);

/* As a record keeps it: {idempotencyKey}, or {source, externalId, type?}. */
json_t *identity_to_json(const struct identity *identity);

/* The SHA-256 of the id, in hex, as a JSON string: an id that is as stable and shows nothing. */
json_t *identity_conceal(const struct identity *identity);
