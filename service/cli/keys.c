#include "cli/commands.h"

#include "base/file.h"
#include "base/instant.h"
#include "methods/service.h"
#include "vault/reseal.h"

#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    REPLICA_WAIT_MS = 3000,
    REPLICA_POLL_US = 100000,
};

struct edit {
    struct keyring keyring;
    uint32_t id;
    int lock;
};

static void edit_end(struct edit *edit)
{
    if (edit->lock >= 0)
        close(edit->lock);
}

#define auto_edit CLEANUP(edit_end) struct edit

static char *require_path(const struct settings *settings)
{
    return settings->keyring
               ? NULL
               : memory_format("no keyring path: set SEMEL_KEYRING or pass --keyring");
}

/* Locks the keyring's folder, since two edits at once could lose a key. `id` may be NULL. */
static char *edit_begin(struct edit *edit, const struct settings *settings, const char *id)
{
    edit->lock = -1;
    char *error = require_path(settings);
    if (error)
        return error;
    edit->lock = file_open_folder_of(settings->keyring);
    flock(edit->lock, LOCK_EX);
    error = keyring_load(settings->keyring, &edit->keyring);
    if (!error && id && !(key_id_read(id, &edit->id) && keyring_find(&edit->keyring, edit->id)))
        return memory_format("the keyring has no key %s", id);
    return error;
}

char *command_keys_init(struct settings *settings, const char *argument)
{
    (void)argument;
    struct keyring keyring = {0};
    keyring_add(&keyring);
    char *error = require_path(settings);
    if (!error && !(error = keyring_create(settings->keyring, &keyring)))
        puts(key_id_format(keyring.active).text);
    return error;
}

char *command_keys_add(struct settings *settings, const char *argument)
{
    (void)argument;
    auto_edit edit;
    char *error = edit_begin(&edit, settings, NULL);
    if (error)
        return error;
    const struct root_key *key = keyring_add(&edit.keyring);
    if (!key)
        return memory_format("the keyring is full; retire a key first");
    error = keyring_replace(settings->keyring, &edit.keyring);
    if (!error)
        puts(key_id_format(key->id).text);
    return error;
}

char *command_keys_activate(struct settings *settings, const char *id)
{
    auto_edit edit;
    char *error = edit_begin(&edit, settings, id);
    if (error)
        return error;
    edit.keyring.active = edit.id;
    return keyring_replace(settings->keyring, &edit.keyring);
}

/* A replica that has yet to see the new keyring would go on sealing with the old key. */
static bool replicas_seal_with(struct db *db, uint32_t id)
{
    auto_free char *label = service_sealing_label(id);
    for (int64_t deadline = monotonic_ms() + REPLICA_WAIT_MS;; sleep_us(REPLICA_POLL_US)) {
        auto_rows count = db_run(db, &sql_session_count_labelled, PARAMS(param_text(label)));
        if (!rows_integer(count, 0, 0) || monotonic_ms() >= deadline)
            return rows_integer(count, 0, 0);
    }
}

char *command_keys_retire(struct settings *settings, const char *id)
{
    auto_edit edit;
    char *error = edit_begin(&edit, settings, id);
    if (error)
        return error;
    if (edit.id == edit.keyring.active)
        return memory_format("key %s is the active one; activate another first", id);
    settings->allow_plain = true;
    auto_storage storage = {0};
    if ((error = storage_unlock(&storage, settings)))
        return error;
    if (replicas_seal_with(storage.db, edit.id))
        return memory_format(
            "a replica still seals with key %s; give it this keyring, then run `semel reseal`", id);
    int64_t cells = reseal_count_under(storage.db, edit.id);
    if ((error = storage_failure(&storage)))
        return error;
    if (cells)
        return memory_format("key %s still seals %lld cells; run `semel reseal` first", id,
                             (long long)cells);
    keyring_remove(&edit.keyring, edit.id);
    return keyring_replace(settings->keyring, &edit.keyring);
}

char *command_keys_list(struct settings *settings, const char *argument)
{
    (void)argument;
    auto_edit edit;
    char *error = edit_begin(&edit, settings, NULL);
    for (size_t i = 0; !error && i < edit.keyring.count; i++) {
        const struct root_key *key = &edit.keyring.keys[i];
        printf("%s %s %s\n", key_id_format(key->id).text,
               key->id == edit.keyring.active ? "active" : "standby",
               instant_format(key->created_at).text);
    }
    return error;
}
