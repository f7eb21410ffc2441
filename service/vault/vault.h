/* Sealed cells and keyed hashes. A vault may be shared by all threads.
 *
 * A sealed cell is: format (1), key id (4 bytes), salt (24), ciphertext, tag (16). Its key is the
 * HMAC of the salt under the root key, so no key seals twice and no nonce can repeat. A plain cell
 * is format 0 and the bytes as they are. */
#pragma once

#include "store/db.h"
#include "vault/crypto.h"

enum {
    CELL_FORMAT_PLAIN = 0,
    CELL_FORMAT_SEALED = 1,
};

/* A table with a `cell` column. Sealing and resealing both go by this list. */
struct sealed_table {
    const char *name;
    const struct query *cells;
    const struct query *swap;
    size_t row_size; /* The size of the second key column, or 0 unless that is fixed. */
    bool has_label;  /* A second cell, in the column `label`. */
};

enum sealed_table_id {
    SEALED_ENVELOPE,
    SEALED_RECORD,
    SEALED_HISTORY,
    SEALED_TOKEN,
    SEALED_CARER,
    SEALED_LISTED_ACCOUNT,
    SEALED_SECRET,
    SEALED_TABLE_COUNT,
};

extern const struct sealed_table sealed_tables[SEALED_TABLE_COUNT];

/* Where a cell lives. It is the cell's associated data, so a cell moved elsewhere does not open. */
struct cell_place {
    enum sealed_table_id table;
    struct bytes owner;       /* The first key column. */
    struct bytes row;         /* The second, if any. */
    struct bytes fingerprint; /* The column that vouches for the content, if it is set. */
};

static inline struct cell_place cell_place_of_label(struct bytes entry_key)
{
    return (struct cell_place){SEALED_ENVELOPE, entry_key, bytes_from("label")};
}

/* The place of the label in the row of that cell. */
static inline struct cell_place cell_place_beside(const struct cell_place *cell)
{
    if (cell->table == SEALED_ENVELOPE)
        return cell_place_of_label(cell->owner);
    return (struct cell_place){cell->table, cell->owner, cell->row, bytes_from("label")};
}

struct vault;

/* Loads the keyring that the settings name. Errors are messages that the caller frees. */
char *vault_new(const struct settings *settings, struct vault **out);
void vault_free(struct vault *vault);

/* Opens the database's index key, making it on first use. Hashing needs this first. */
char *vault_attach(struct vault *vault, struct db *db);

/* Reads the keyring file again. On an error the keys in use stay. */
char *vault_reload(struct vault *vault);

/* False without a keyring. */
bool vault_active_key(struct vault *vault, uint32_t *id);

void vault_seal(struct vault *vault, const struct cell_place *place, struct bytes plain,
                struct buffer *out);
bool vault_open(struct vault *vault, const struct cell_place *place, struct bytes cell,
                struct buffer *out);

bool cell_is_plain(struct bytes cell);

/* False if the cell is not a sealed one. */
bool cell_key_id(struct bytes cell, uint32_t *id);

/* HMAC under the index key. The label names the use, and each part is framed by its length. */
struct digest vault_hash(const struct vault *vault, const char *label, const struct bytes *parts,
                         size_t count);

#define VAULT_HASH(vault, label, ...)                             \
    vault_hash(vault, label, (const struct bytes[]){__VA_ARGS__}, \
               sizeof((const struct bytes[]){__VA_ARGS__}) / sizeof(struct bytes))

struct digest vault_hash_account(const struct vault *vault, const char *tenant, const char *actor);
