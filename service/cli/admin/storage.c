#include "cli/commands.h"

#include "store/durability.h"
#include "store/migrate.h"
#include "store/schema.h"
#include "vault/retire.h"

static char *storage_connect(struct storage *storage, const struct settings *settings)
{
    if (!settings->database_url)
        return memory_format(
            "no database: set SEMEL_DATABASE_URL, or try `semel dev`, which brings its own");
    if (!storage->db)
        storage->db = db_new(settings);
    return NULL;
}

char *storage_open(struct storage *storage, struct settings *settings)
{
    char *error = storage_connect(storage, settings);
    if (error)
        return error;
    struct migration_report report;
    error = migrate(storage->db, settings, &report);
    storage->schema_found = report.found;
    storage->schema_version = report.version;
    return error;
}

char *storage_unlock(struct storage *storage, struct settings *settings)
{
    char *error = vault_new(settings, &storage->vault);
    if (error || (error = storage_open(storage, settings)))
        return error;
    return vault_attach(storage->vault, storage->db);
}

static char *find_installation(struct storage *storage, struct settings *settings)
{
    char *error = storage_connect(storage, settings);
    if (error || (error = schema_find(storage->db, settings)))
        return error;
    storage->is_missing = !migrate_has_run(storage->db);
    return storage_failure(storage);
}

char *storage_open_existing(struct storage *storage, struct settings *settings)
{
    char *error = find_installation(storage, settings);
    if (error)
        return error;
    return storage->is_missing ? memory_format("the database holds no installation; check its URL")
                               : storage_open(storage, settings);
}

char *storage_unlock_existing(struct storage *storage, struct settings *settings)
{
    char *error = find_installation(storage, settings);
    return error || storage->is_missing ? error : storage_unlock(storage, settings);
}

char *storage_hand_over(struct storage *storage, const struct settings *settings)
{
    if (strcmp(settings->on_rollback, "stop") != 0 &&
        strcmp(settings->on_rollback, "continue") != 0)
        return memory_format("--on-rollback must be stop or continue");
    uint32_t active;
    if (vault_active_key(storage->vault, &active) && retire_bars(storage->db, active))
        return memory_format("the keyring's active key %s has been retired; use the current "
                             "keyring, or activate another key",
                             key_id_format(active).text);
    char *error = durability_check(storage->db);
    if (!error)
        error = storage_failure(storage);
    db_free(storage->db);
    storage->db = NULL;
    return error;
}

char *storage_failure(const struct storage *storage)
{
    return db_failure(storage->db) ? memory_format("the database failed: %s", db_error(storage->db))
                                   : NULL;
}

void storage_close(struct storage *storage)
{
    db_free(storage->db);
    vault_free(storage->vault);
    *storage = (struct storage){0};
}
