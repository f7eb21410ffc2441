/* Tokens: their text, and the `token` table. */
#pragma once

#include "call/principal.h"
#include "vault/vault.h"

/* A token has 256 random bits, so a plain hash of it gives nothing away. */
struct digest token_hash(struct bytes token);

/* Format 2 stored a token with an expiry or methods under the complement of its hash. Its cell is
 * sealed to that, so it stays there, and lookups try both. */
struct digest token_hash_complement(const struct digest *hash);

/* The token in an Authorization header, which may be NULL. Absent unless it is a bearer's. */
struct bytes token_from_header(const char *authorization);
void token_format(struct buffer *token, const struct digest *bits);

/* Ids are ASCII. Other text must not be looked up: the database's encoding may lack it. */
bool token_id_is_possible(const char *id);

/* Queues the token's row inside the caller's transaction, and fills in the principal's id. */
void token_store(struct db *db, struct vault *vault, struct principal *principal,
                 struct bytes token);

/* Stores a random token in a transaction of its own. `token` gets the secret's only copy. */
bool token_create(struct db *db, struct vault *vault, struct principal *principal,
                  struct buffer *token);

/* Reads a row of the token queries. False if there is no such row, or its cell will not open. */
bool token_read(struct vault *vault, const struct rows *rows, size_t row, struct principal *out);

enum token_presence {
    TOKEN_FOUND,
    TOKEN_ABSENT,
    TOKEN_SEALED,  /* Its cell will not open with this keyring. */
    TOKEN_UNKNOWN, /* The database failed. */
};

enum token_presence token_find(struct db *db, struct vault *vault, const struct digest *hash,
                               struct principal *out);

/* Shows each token to `visit`, the oldest first. It stops at one that will not open, and returns a
 * message that the caller frees. Otherwise NULL, even if the database failed. */
char *token_list(struct db *db, struct vault *vault,
                 void (*visit)(const struct principal *token, void *context), void *context);

/* Gives a stored token every scope. False if the database failed. */
bool token_grant_all_scopes(struct db *db, const char *id);

/* False if there was no such token, or the database failed. */
bool token_revoke(struct db *db, const char *id);
