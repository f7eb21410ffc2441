#include "vault/vault.h"

#include "base/encoding.h"
#include "base/instant.h"

#include <endian.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    RELOAD_GAP_MS = 100,
    DEPARTED_GRACE_MS = 60000,
    LOCK_WAIT_MS = 2000,
};

struct cell_header {
    uint8_t format;
    uint8_t key_id[4];
    uint8_t salt[24];
};

struct vault {
    const char *keyring_path; /* NULL when unsealed. */
    bool accepts_plain;
    uint8_t index_key[KEY_SIZE];
    atomic_int_fast64_t reloaded_at;
    pthread_mutex_t lock;
    struct keyring keyring;
    /* The keyring before a key last left it. A cell may be read just before its key goes. */
    struct keyring departed;
    int64_t departed_at;
};

const struct sealed_table sealed_tables[SEALED_TABLE_COUNT] = {
    [SEALED_ENVELOPE] = {"envelope", &sql_envelope_cells, &sql_envelope_swap, .has_label = true},
    [SEALED_RECORD] = {"record", &sql_record_cells, &sql_record_swap, sizeof(struct uuid)},
    [SEALED_HISTORY] = {"history", &sql_history_cells, &sql_history_swap, .has_label = true},
    [SEALED_TOKEN] = {"token", &sql_token_cells, &sql_token_swap},
    [SEALED_CARER] = {"carer", &sql_carer_cells, &sql_carer_swap},
    [SEALED_LISTED_ACCOUNT] = {"listed_account", &sql_listed_account_cells,
                               &sql_listed_account_swap},
    [SEALED_SECRET] = {"secret", &sql_secret_cells, &sql_secret_swap},
};

/* A replica that slept through a whole rotation finds its keys among the retired ones. */
static bool descends_from(const struct keyring *loaded, const struct keyring *held)
{
    for (size_t i = 0; i < held->count; i++)
        if (keyring_find(loaded, held->keys[i].id) || keyring_has_retired(loaded, held->keys[i].id))
            return true;
    return !held->count;
}

static void adopt(struct vault *vault, const struct keyring *loaded)
{
    if (monotonic_ms() - vault->departed_at > DEPARTED_GRACE_MS)
        explicit_bzero(&vault->departed, sizeof vault->departed);
    for (size_t i = 0; i < vault->keyring.count; i++) {
        if (!keyring_find(loaded, vault->keyring.keys[i].id)) {
            vault->departed = vault->keyring;
            vault->departed_at = monotonic_ms();
        }
    }
    vault->keyring = *loaded;
}

char *vault_reload(struct vault *vault)
{
    struct keyring keyring;
    if (!vault->keyring_path)
        return NULL;
    pthread_mutex_lock(&vault->lock);
    char *error = keyring_load(vault->keyring_path, &keyring);
    /* Sealing with some other installation's keyring would split the data between two. */
    if (!error && !descends_from(&keyring, &vault->keyring))
        error = memory_format("the keyring %s has none of the keys in use", vault->keyring_path);
    if (!error)
        adopt(vault, &keyring);
    pthread_mutex_unlock(&vault->lock);
    return error;
}

char *vault_new(const struct settings *settings, struct vault **out)
{
    if (!settings->keyring && !settings->unsealed)
        return memory_format("no keyring: set SEMEL_KEYRING to a file made by `semel keys init`, "
                             "or pass --unsealed to store data as it is");
    if (settings->keyring && settings->unsealed)
        return memory_format("give either a keyring or --unsealed, not both");
    struct vault *vault = memory_zeroed(1, sizeof *vault);
    vault->keyring_path = settings->keyring;
    vault->accepts_plain = settings->unsealed || settings->allow_plain;
    pthread_mutex_init(&vault->lock, NULL);
    char *error = vault_reload(vault);
    if (error)
        vault_free(vault);
    else
        *out = vault;
    return error;
}

void vault_free(struct vault *vault)
{
    if (vault)
        explicit_bzero(vault, sizeof *vault);
    free(vault);
}

bool vault_active_key(struct vault *vault, uint32_t *id)
{
    pthread_mutex_lock(&vault->lock);
    *id = vault->keyring.active;
    pthread_mutex_unlock(&vault->lock);
    return vault->keyring_path != NULL;
}

/* Copies the key with that id, or the active one for NULL. */
static bool copy_root(struct vault *vault, const uint32_t *id, struct root_key *out)
{
    pthread_mutex_lock(&vault->lock);
    const struct root_key *key = keyring_find(&vault->keyring, id ? *id : vault->keyring.active);
    if (!key && id)
        key = keyring_find(&vault->departed, *id);
    if (key)
        *out = *key;
    pthread_mutex_unlock(&vault->lock);
    return key != NULL;
}

static void describe(struct buffer *out, const struct cell_header *header,
                     const struct cell_place *place)
{
    buffer_add(out, BYTES_OF(*header));
    buffer_framed(out, bytes_from(sealed_tables[place->table].name));
    buffer_framed(out, place->owner);
    buffer_framed(out, place->row);
    buffer_framed(out, place->fingerprint);
}

void vault_seal(struct vault *vault, const struct cell_place *place, struct bytes plain,
                struct buffer *out)
{
    struct root_key root;
    if (!copy_root(vault, NULL, &root)) {
        buffer_char(out, CELL_FORMAT_PLAIN);
        buffer_add(out, plain);
        return;
    }
    struct cell_header header = {.format = CELL_FORMAT_SEALED};
    uint32_t id = htobe32(root.id);
    memcpy(header.key_id, &id, sizeof id);
    random_fill(header.salt, sizeof header.salt);
    buffer_add(out, BYTES_OF(header));

    auto_buffer associated = {0};
    describe(&associated, &header, place);
    struct digest key = crypto_hmac(root.secret, BYTES_OF(header.salt));
    crypto_seal(&key, buffer_bytes(&associated), plain, out);
}

bool cell_is_plain(struct bytes cell)
{
    return cell.size && cell.data[0] == CELL_FORMAT_PLAIN;
}

bool cell_key_id(struct bytes cell, uint32_t *id)
{
    if (cell.size < sizeof(struct cell_header) || cell.data[0] != CELL_FORMAT_SEALED)
        return false;
    memcpy(id, cell.data + offsetof(struct cell_header, key_id), sizeof *id);
    *id = be32toh(*id);
    return true;
}

/* Another replica may have seen a new key a moment before this one's next regular reload. */
static bool find_root(struct vault *vault, uint32_t id, struct root_key *out)
{
    if (copy_root(vault, &id, out))
        return true;
    if (monotonic_ms() - vault->reloaded_at >= RELOAD_GAP_MS) {
        free(vault_reload(vault));
        vault->reloaded_at = monotonic_ms();
    }
    return copy_root(vault, &id, out);
}

bool vault_open(struct vault *vault, const struct cell_place *place, struct bytes cell,
                struct buffer *out)
{
    if (cell_is_plain(cell) && vault->accepts_plain) {
        buffer_add(out, (struct bytes){cell.data + 1, cell.size - 1});
        return true;
    }
    uint32_t id;
    struct root_key root;
    if (!cell_key_id(cell, &id) || !find_root(vault, id, &root))
        return false;
    struct cell_header header;
    memcpy(&header, cell.data, sizeof header);
    auto_buffer associated = {0};
    describe(&associated, &header, place);
    struct digest key = crypto_hmac(root.secret, BYTES_OF(header.salt));
    return crypto_open(&key, buffer_bytes(&associated),
                       (struct bytes){cell.data + sizeof header, cell.size - sizeof header}, out);
}

static char *explain_closed(const struct vault *vault, struct bytes cell)
{
    uint32_t id = 0;
    cell_key_id(cell, &id);
    if (cell_is_plain(cell))
        return memory_format("this database was made with --unsealed; to move it onto the keyring, "
                             "serve with --allow-plain and run `semel reseal --seal-plain`");
    if (!vault->keyring_path)
        return memory_format("this database is sealed; give its keyring instead of --unsealed");
    return memory_format(
        "wrong keyring: %s does not open this database, which is sealed with key %s",
        vault->keyring_path, key_id_format(id).text);
}

/* If replicas start side by side, the first one's key stands. */
static void create_index_key(struct vault *vault, struct db *db, const struct cell_place *place)
{
    uint8_t fresh[KEY_SIZE];
    random_fill(fresh, sizeof fresh);
    auto_buffer sealed = {0};
    vault_seal(vault, place, BYTES_OF(fresh), &sealed);
    db_begin(db, LOCK_WAIT_MS);
    db_send(db, &sql_secret_create,
            PARAMS(param_bytes(place->owner), param_bytes(buffer_bytes(&sealed))), NULL);
    db_commit(db);
}

char *vault_attach(struct vault *vault, struct db *db)
{
    const struct cell_place place = {SEALED_SECRET, bytes_from("index-key")};
    auto_rows stored = db_run(db, &sql_secret_read, PARAMS(param_bytes(place.owner)));
    if (!rows_count(stored)) {
        rows_free(stored);
        create_index_key(vault, db, &place);
        stored = db_run(db, &sql_secret_read, PARAMS(param_bytes(place.owner)));
    }
    if (!stored)
        return memory_format("cannot use the database: %s", db_error(db));

    auto_buffer key = {0};
    if (!vault_open(vault, &place, rows_bytes(stored, 0, SECRET_ROW_CELL), &key) ||
        key.size != KEY_SIZE)
        return explain_closed(vault, rows_bytes(stored, 0, SECRET_ROW_CELL));
    memcpy(vault->index_key, key.data, KEY_SIZE);
    return NULL;
}

struct digest vault_hash(const struct vault *vault, const char *label, const struct bytes *parts,
                         size_t count)
{
    auto_buffer message = {0};
    buffer_framed(&message, bytes_from(label));
    for (size_t i = 0; i < count; i++)
        buffer_framed(&message, parts[i]);
    return crypto_hmac(vault->index_key, buffer_bytes(&message));
}

struct digest vault_hash_account(const struct vault *vault, const char *tenant, const char *actor)
{
    return VAULT_HASH(vault, "account", bytes_from(tenant), bytes_from(actor));
}
