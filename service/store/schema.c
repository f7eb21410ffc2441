#include "store/schema.h"

#include "base/instant.h"
#include "store/watch.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    STATEMENT_PATIENCE_MS = 60000,
    /* Autovacuum gives way only to a lock that has been awaited for a second. */
    QUIET_LOCK_WAIT_MS = 3000,
    LOCK_WAIT_MS = 100,
    PAUSE_US = 400000,
};

static char *list_names_up_to(int64_t version)
{
    struct buffer names = {0};
    buffer_text(&names, "schema_migration");
    for (const struct migration_step *step = migration_steps;
         step->version && step->version <= version; step++) {
        char name[64];
        const char *text = step->statement.text;
        if (sscanf(text, "CREATE TABLE %63s", name) == 1 ||
            sscanf(text, "CREATE INDEX CONCURRENTLY %63s", name) == 1 ||
            sscanf(text, "CREATE INDEX %63s", name) == 1)
            buffer_format(&names, ",%s", name);
    }
    return names.data;
}

char *schema_list_names(void)
{
    return list_names_up_to(INT64_MAX);
}

char *schema_explain_obstacles(struct db *db, int64_t version)
{
    auto_free char *all = schema_list_names();
    auto_free char *own = list_names_up_to(version);
    auto_rows found = db_run(db, &sql_schema_obstacles, PARAMS(param_text(all), param_text(own)));
    if (!rows_count(found))
        return NULL;
    return memory_format(
        "cannot upgrade, and nothing was changed: Semel needs the names %s, which are taken in its "
        "schema. Rename what has them. Or stop all replicas, move Semel's tables to a schema of "
        "their own as below, and start again. A role that only serves needs USAGE on it.\n%s",
        rows_bytes(found, 0, OBSTACLE_ROW_NAMES).data,
        rows_bytes(found, 0, OBSTACLE_ROW_STATEMENTS).data);
}

char *schema_find(struct db *db, struct settings *settings)
{
    auto_free char *names = schema_list_names();
    auto_rows found = db_run(db, &sql_schema_find, PARAMS(param_text(names)));
    if (!found)
        return memory_format("cannot use the database: %s", db_error(db));
    if (!rows_count(found))
        return memory_format("the search_path names no schema that this role may use");
    if (rows_integer(found, 1, SCHEMA_ROW_IS_INSTALLED))
        return memory_format(
            "the database holds two installations, in the schemas %s and %s, and a key that one "
            "knows is new to the other. Drop or rename the one that is not wanted, or set a "
            "search_path that has only the right one",
            rows_bytes(found, 0, SCHEMA_ROW_NAME).data, rows_bytes(found, 1, SCHEMA_ROW_NAME).data);
    snprintf(settings->schema, sizeof settings->schema, "%s",
             rows_bytes(found, 0, SCHEMA_ROW_NAME).data);
    db_retune(db);
    return NULL;
}

static bool try_change(struct db *db, void (*change)(struct db *db, void *context), void *context)
{
    db_begin(db, QUIET_LOCK_WAIT_MS);
    db_allow_slow(db, STATEMENT_PATIENCE_MS);
    db_send(db, &sql_guard_transaction, PARAMS(param_integer(QUIET_LOCK_WAIT_MS)), NULL);
    db_send(db, &sql_schema_lock, NO_PARAMS, NULL);
    auto_rows installed = db_run(db, &sql_migration_table_exists, NO_PARAMS);
    if (rows_scalar(installed))
        db_send(db, &sql_schema_displace_vacuum, NO_PARAMS, NULL);
    db_send(db, &sql_guard_transaction, PARAMS(param_integer(LOCK_WAIT_MS)), NULL);
    change(db, context);
    return db_commit(db);
}

bool schema_change(struct db *db, int64_t patience_ms, void (*change)(struct db *db, void *context),
                   void *context)
{
    for (int64_t deadline = monotonic_ms() + patience_ms; !try_change(db, change, context);) {
        if (db_failure(db) != DB_CONTENDED || monotonic_ms() >= deadline)
            return false;
        db_recover(db);
        /* The holder may be a replica that is gone, with no other left to notice. */
        watch_backends(db);
        db_recover(db);
        sleep_us(PAUSE_US);
    }
    db_recover(db);
    return true;
}

void schema_run(struct db *db, const char *format, ...)
{
    auto_free char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    memory_require(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    rows_free(db_run(db, &(struct query){-1, "schema_change", text}, NO_PARAMS));
}
