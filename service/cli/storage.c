#include "cli/commands.h"

#include "store/migrate.h"

char *storage_open(struct storage *storage, const struct settings *settings)
{
    if (!settings->database_url)
        return memory_format(
            "no database: set SEMEL_DATABASE_URL, or try `semel dev`, which brings its own");
    storage->db = db_new(settings);
    struct migration_report report;
    char *error = migrate(storage->db, &report);
    storage->schema_found = report.found;
    storage->schema_version = report.version;
    return error;
}

char *storage_unlock(struct storage *storage, const struct settings *settings)
{
    char *error = vault_new(settings, &storage->vault);
    if (error || (error = storage_open(storage, settings)))
        return error;
    return vault_attach(storage->vault, storage->db);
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
