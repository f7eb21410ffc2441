#include "store/migrate.h"

#include "base/encoding.h"
#include "base/instant.h"
#include "store/pool.h"
#include "store/privileges.h"
#include "store/schema.h"
#include "store/watch.h"

#include <inttypes.h>
#include <stdio.h>

#define DUPLICATE_TABLE "42P07"
#define DUPLICATE_OBJECT "42710"

enum {
    LOCK_PATIENCE_MS = 300000,
    BUILD_TRIES = 5,
    BUILD_POLL_US = 100000,
    FIRST_WITHOUT_DEFAULT_PRIVILEGES = 11,
};

struct index {
    char name[64];
    char table[64];
    const char *definition; /* From the table's name on. */
};

enum index_state {
    INDEX_MISSING,
    INDEX_UNFINISHED,
    INDEX_BEING_BUILT,
    INDEX_WHOLE,
};

static bool read_index(const struct migration_step *step, struct index *out)
{
    int start = 0;
    bool is_index = sscanf(step->statement.text, "CREATE INDEX CONCURRENTLY %63s ON %n%63s",
                           out->name, &start, out->table) == 2;
    out->definition = step->statement.text + start;
    return is_index;
}

bool migrate_has_run(struct db *db)
{
    auto_rows exists = db_run(db, &sql_migration_table_exists, NO_PARAMS);
    return rows_scalar(exists);
}

static int64_t stored_version(struct db *db)
{
    auto_rows version = migrate_has_run(db) ? db_run(db, &sql_migration_version, NO_PARAMS) : NULL;
    return rows_scalar(version);
}

static void start_installation(struct db *db)
{
    auto_rows exists = db_run(db, &sql_schema_exists, NO_PARAMS);
    if (!rows_scalar(exists))
        schema_run(db, "CREATE SCHEMA %s", pool_settings(db_pool(db))->schema);
    db_send(db, &sql_migration_create_table, NO_PARAMS, NULL);
}

static void apply_pending(struct db *db, void *context)
{
    struct migration_report *report = context;
    report->found = stored_version(db);
    if (!report->found)
        start_installation(db);
    for (const struct migration_step *step = migration_steps; step->version; step++) {
        struct index index;
        if (step->version <= report->found)
            continue;
        if (!read_index(step, &index))
            rows_free(db_run(db, &step->statement, NO_PARAMS));
        else if (!report->found) /* The tables are new, so there is nobody to block. */
            schema_run(db, "CREATE INDEX %s ON %s", index.name, index.definition);
        if (step[1].version != step->version)
            db_send(db, &sql_migration_note, PARAMS(param_integer(step->version)), NULL);
    }
    privileges_revoke_defaults(db, report->found < FIRST_WITHOUT_DEFAULT_PRIVILEGES);
    privileges_extend(db);
}

static enum index_state state_of(struct db *db, const struct index *index)
{
    auto_rows state = db_run(db, &sql_migration_index_state,
                             PARAMS(param_text(index->name), param_text(index->table)));
    return (enum index_state)rows_scalar(state);
}

static void run_concurrently(struct db *db, const char *schema, const struct index *index,
                             enum index_state state)
{
    auto_free char *text =
        state == INDEX_MISSING
            ? memory_format("CREATE INDEX CONCURRENTLY %s ON %s.%s", index->name, schema,
                            index->definition)
            : memory_format("DROP INDEX CONCURRENTLY IF EXISTS %s.%s", schema, index->name);
    db_allow_slow(db, SCHEMA_SCAN_PATIENCE_MS);
    db_run_alone(db, &(struct query){-1, index->name, text});
}

/* No lock keeps replicas apart here: a build waits for every open transaction, so it would wait for
 * those that wait for it. Each looks twice, a random while apart, and one that still collides with
 * another fails and looks again. */
static bool build_index(struct db *db, const char *schema, const struct index *index)
{
    int64_t deadline = monotonic_ms() + SCHEMA_SCAN_PATIENCE_MS;
    enum index_state before = INDEX_BEING_BUILT;
    for (int failures = 0; monotonic_ms() < deadline;) {
        enum index_state state = state_of(db, index);
        if (state == INDEX_WHOLE)
            return true;
        if (state == before && state != INDEX_BEING_BUILT)
            run_concurrently(db, schema, index, state);
        else
            watch_backends(db);
        if (db_failure(db) > DB_REFUSED || (db_failure(db) && ++failures == BUILD_TRIES))
            return false;
        db_recover(db);
        before = state;
        uint32_t luck;
        random_fill(&luck, sizeof luck);
        sleep_us(BUILD_POLL_US + luck % BUILD_POLL_US);
    }
    return false;
}

static char *build_indexes(struct db *db, const char *schema)
{
    struct index index;
    for (const struct migration_step *step = migration_steps; step->version; step++)
        if (read_index(step, &index) && !build_index(db, schema, &index))
            return memory_format("cannot check or build the index %s, and the next start goes on "
                                 "with it: %s",
                                 index.name, db_failure(db) ? db_error(db) : "it takes too long");
    return NULL;
}

static char *explain_failure(struct db *db, int64_t found)
{
    if (db_failure(db) == DB_CONTENDED)
        return memory_format("cannot migrate: a long transaction holds a table; try again later");
    auto_free char *plain = memory_format("cannot use the database: %s", db_error(db));
    char *obstacles = NULL;
    if (found && (db_failed_with(db, DUPLICATE_TABLE) || db_failed_with(db, DUPLICATE_OBJECT))) {
        db_recover(db);
        obstacles = schema_explain_obstacles(db, found);
    }
    return obstacles ? obstacles : memory_format("%s", plain);
}

char *migrate(struct db *db, struct settings *settings, struct migration_report *report)
{
    *report = (struct migration_report){0};
    db_check_version(db, false);
    char *error = schema_find(db, settings);
    if (error)
        return error;
    for (const struct migration_step *step = migration_steps; step->version; step++)
        report->version = step->version;
    report->found = stored_version(db);
    if (report->found < report->version && !db_failure(db))
        schema_change(db, LOCK_PATIENCE_MS, apply_pending, report);
    if (db_failure(db))
        return explain_failure(db, report->found);
    if (report->found > report->version)
        return memory_format("the database has schema version %" PRId64 ", which is newer than "
                             "this program's %" PRId64 "; run a newer semel",
                             report->found, report->version);
    error = build_indexes(db, settings->schema);
    db_check_version(db, true);
    return error;
}
