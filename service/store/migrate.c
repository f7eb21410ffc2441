#include "store/migrate.h"

#include <inttypes.h>

static int64_t stored_version(struct db *db)
{
    auto_rows exists = db_run(db, &sql_migration_table_exists, NO_PARAMS);
    if (!rows_integer(exists, 0, 0))
        db_send(db, &sql_migration_create_table, NO_PARAMS, NULL);
    auto_rows version = db_run(db, &sql_migration_version, NO_PARAMS);
    return rows_integer(version, 0, 0);
}

char *migrate(struct db *db, struct migration_report *report)
{
    db_begin(db, 0);
    db_allow_slow(db);
    db_send(db, &sql_migration_lock, NO_PARAMS, NULL);
    *report = (struct migration_report){.found = stored_version(db)};
    for (const struct migration_step *step = migration_steps; step->version; step++) {
        report->version = step->version;
        if (step->version <= report->found)
            continue;
        rows_free(db_run(db, &step->statement, NO_PARAMS));
        if (step[1].version != step->version)
            db_send(db, &sql_migration_note, PARAMS(param_integer(step->version)), NULL);
    }
    char *error = NULL;
    if (!db_commit(db))
        error = memory_format("cannot use the database: %s", db_error(db));
    else if (report->found > report->version)
        error = memory_format("the database has schema version %" PRId64 ", which is newer than "
                              "this program's %" PRId64 "; run a newer semel",
                              report->found, report->version);
    db_recover(db);
    return error;
}
