#include "cli/commands.h"

#include "base/instant.h"
#include "store/schema.h"
#include "vault/retire.h"
#include "vault/upkeep.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    REPLICA_WAIT_MS = 3000,
    EDIT_WAIT_MS = 10000,
    POLL_US = 50000,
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

/* An edit replaces the file, so the lock counts only while the path still names what was locked.
 * A file that will not open is left for the loading to explain. */
static bool try_lock(struct edit *edit, const char *path)
{
    edit_end(edit);
    edit->lock = open(path, O_RDONLY | O_CLOEXEC);
    struct stat locked;
    struct stat named;
    return edit->lock < 0 ||
           (!flock(edit->lock, LOCK_EX | LOCK_NB) && !fstat(edit->lock, &locked) &&
            !stat(path, &named) && locked.st_ino == named.st_ino);
}

/* Locks the keyring, since two edits at once could lose a key. `id` may be NULL. */
static char *edit_begin(struct edit *edit, const struct settings *settings, const char *id)
{
    *edit = (struct edit){.lock = -1};
    char *error = require_path(settings);
    if (error)
        return error;
    for (int64_t deadline = monotonic_ms() + EDIT_WAIT_MS; !try_lock(edit, settings->keyring);
         sleep_us(POLL_US))
        if (monotonic_ms() >= deadline)
            return memory_format("another `semel keys` command is changing %s; try again",
                                 settings->keyring);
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

/* Activating needs no database, so this is asked only where one answers. */
static bool is_barred(struct settings *settings, uint32_t id)
{
    if (!settings->database_url)
        return false;
    auto_storage storage = {db_new(settings)};
    auto_free char *error = schema_find(storage.db, settings);
    return !error && retire_bars(storage.db, id);
}

char *command_keys_activate(struct settings *settings, const char *id)
{
    auto_edit edit;
    char *error = edit_begin(&edit, settings, id);
    if (error)
        return error;
    if (is_barred(settings, edit.id))
        return memory_format("the database refuses key %s, since `semel keys retire` was run for "
                             "it; add a new key instead",
                             id);
    edit.keyring.active = edit.id;
    return keyring_replace(settings->keyring, &edit.keyring);
}

/* A replica that has yet to see the new keyring could write nothing once the old key is gone. */
static bool replicas_seal_with(struct db *db, uint32_t id)
{
    for (int64_t deadline = monotonic_ms() + REPLICA_WAIT_MS;; sleep_us(POLL_US)) {
        bool in_use = upkeep_is_sealing_with(db, id);
        if (!in_use || monotonic_ms() >= deadline)
            return in_use;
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
    if ((error = storage_unlock_existing(&storage, settings)))
        return error;
    /* The wrong database would show no cells under the key, and the right one would lose them. */
    if (storage.is_missing)
        return memory_format(
            "the schema %s of this database holds no installation; check SEMEL_DATABASE_URL",
            settings->schema);
    if (replicas_seal_with(storage.db, edit.id))
        return memory_format(
            "a replica still seals with key %s; give it this keyring, then run `semel reseal`", id);
    show_progress("Checking every cell");
    error = retire_key(storage.db, edit.id);
    show_progress("%s", "");
    if (error)
        return error;
    keyring_retire(&edit.keyring, edit.id);
    return keyring_replace(settings->keyring, &edit.keyring);
}

char *command_keys_list(struct settings *settings, const char *argument)
{
    (void)argument;
    struct keyring keyring = {0};
    char *error = require_path(settings);
    if (!error)
        error = keyring_load(settings->keyring, &keyring);
    for (size_t i = 0; i < keyring.count; i++) {
        const struct root_key *key = &keyring.keys[i];
        printf("%s %s %s\n", key_id_format(key->id).text,
               key->id == keyring.active ? "active" : "standby",
               instant_format(key->created_at).text);
    }
    return error;
}
