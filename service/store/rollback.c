#include "store/rollback.h"

#include "base/log.h"
#include "base/metrics.h"
#include "store/pool.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    /* A log is lost from its end, but workers do not hear of their commits in the log's order. */
    COMMITS_KEPT = 128,
    LOCK_WAIT_MS = 1000,
};

struct commit {
    int64_t xid; /* 0 in an empty slot. */
    int64_t position;
    int64_t server; /* The one that confirmed it, or that was last found to have it. */
    size_t number;
};

/* How many had been noted when this thread's transaction began. Its snapshot may not see later
 * ones, which would then pass for lost. */
static _Thread_local size_t noted_before;

struct rollback_memory {
    pthread_mutex_t lock;
    int64_t installed_us;
    _Atomic int64_t recovered_us;
    atomic_bool is_found;
    bool has_evidence; /* That the database has yet to be told. */
    struct commit commits[COMMITS_KEPT];
    size_t next;
};

struct rollback_memory *rollback_memory_new(void)
{
    struct rollback_memory *memory = memory_zeroed(1, sizeof *memory);
    pthread_mutex_init(&memory->lock, NULL);
    return memory;
}

static struct rollback_memory *lock_memory(struct pool *pool)
{
    struct rollback_memory *memory = pool_memory(pool);
    pthread_mutex_lock(&memory->lock);
    return memory;
}

bool rollback_is_found(struct pool *pool)
{
    return pool_memory(pool)->is_found;
}

int64_t rollback_last_recovery(struct pool *pool)
{
    return pool_memory(pool)->recovered_us;
}

struct db_state rollback_known(struct pool *pool)
{
    struct rollback_memory *memory = lock_memory(pool);
    const struct db_state known = {memory->installed_us, memory->recovered_us};
    noted_before = memory->next;
    pthread_mutex_unlock(&memory->lock);
    return known;
}

/* With the lock held. */
static void conclude(struct db *db, struct rollback_memory *memory)
{
    bool is_found = memory->has_evidence || !db_state(db)->is_original;
    if (atomic_exchange(&memory->is_found, is_found) == is_found || !db_serves(db))
        return;
    metrics_record(METRIC_ROLLED_BACK, NULL, NULL, is_found);
    if (!is_found)
        log_event("database_recovered", NULL);
    else if (memory->has_evidence || db_state(db)->has_lost)
        log_event("database_rolled_back", "acknowledged writes are gone; run `semel recover`");
    else
        log_event("database_rolled_back", "this is a restored copy; run `semel recover`");
}

/* With the lock held. None if this server is known to have them all. */
static void list_commits(const struct rollback_memory *memory, int64_t server, bool doubts_all,
                         struct columns *out)
{
    for (const struct commit *commit = memory->commits; commit < memory->commits + COMMITS_KEPT;
         commit++)
        if (commit->xid && commit->number < noted_before &&
            (doubts_all || commit->server != server))
            columns_add(out, PARAMS(param_integer(commit->xid), param_integer(commit->position),
                                    param_integer(commit->server)));
}

/* Without the lock, which it takes only afterwards. False if there was no answer that counts. */
static bool look_for_commits(struct db *db, bool doubts_all)
{
    const struct db_state *state = db_state(db);
    struct commit asked[COMMITS_KEPT];
    auto_columns commits = {0};
    struct rollback_memory *memory = lock_memory(db_pool(db));
    list_commits(memory, state->server, doubts_all, &commits);
    if (commits.rows)
        memcpy(asked, memory->commits, sizeof asked);
    pthread_mutex_unlock(&memory->lock);
    if (!commits.rows)
        return true;

    bool checked = db_check_version(db, false);
    auto_rows found = db_run(db, &sql_rollback_count_lost, columns_params(&commits, NO_PARAMS));
    db_check_version(db, checked);
    if (!found || rows_integer(found, 0, SURVIVAL_ROW_SERVER) != state->server)
        return false;
    bool has_lost = rows_integer(found, 0, SURVIVAL_ROW_LOST);
    lock_memory(db_pool(db));
    memory->has_evidence |= has_lost && memory->recovered_us == state->recovered_us;
    for (size_t i = 0; i < COMMITS_KEPT && !has_lost; i++)
        if (asked[i].number < noted_before &&
            !memcmp(&memory->commits[i], &asked[i], sizeof asked[i]))
            memory->commits[i].server = state->server;
    pthread_mutex_unlock(&memory->lock);
    return true;
}

static bool is_older(const struct db_state *state, const struct db_state *known)
{
    return known->installed_us && state->installed_us &&
           (state->recovered_us == known->recovered_us ? state->installed_us != known->installed_us
                                                       : state->recovered_us < known->recovered_us);
}

enum rollback_finding rollback_check(struct db *db, const struct db_state *known,
                                     bool is_new_connection)
{
    const struct db_state *state = db_state(db);
    if (state->is_standby)
        return ROLLBACK_UNSURE;
    struct rollback_memory *memory = lock_memory(db_pool(db));
    if (!memory->installed_us || state->recovered_us > memory->recovered_us) {
        memory->installed_us = state->installed_us;
        memory->recovered_us = state->recovered_us;
        memory->has_evidence = false;
        memset(memory->commits, 0, sizeof memory->commits);
    }
    memory->has_evidence |= is_older(state, known) && memory->recovered_us == known->recovered_us;
    bool looks_sound = state->is_original && !memory->has_evidence;
    pthread_mutex_unlock(&memory->lock);

    if (looks_sound && !look_for_commits(db, is_new_connection))
        return ROLLBACK_UNSURE;
    lock_memory(db_pool(db));
    bool is_overtaken =
        memory->recovered_us > state->recovered_us && memory->recovered_us != known->recovered_us;
    if (!is_overtaken)
        conclude(db, memory);
    bool is_found = memory->is_found;
    pthread_mutex_unlock(&memory->lock);
    if (is_overtaken)
        return ROLLBACK_UNSURE;
    return is_found ? ROLLBACK_FOUND : ROLLBACK_NONE;
}

void rollback_note_commit(struct db *db, const struct rows *position)
{
    struct commit commit = {rows_integer(position, 0, COMMIT_ROW_XID),
                            rows_integer(position, 0, COMMIT_ROW_POSITION), db_state(db)->server};
    struct rollback_memory *memory = lock_memory(db_pool(db));
    commit.number = memory->next;
    /* On Citus, a write to one worker has no id on the coordinator. */
    if (commit.xid && memory->recovered_us == db_state(db)->recovered_us)
        memory->commits[memory->next++ % COMMITS_KEPT] = commit;
    pthread_mutex_unlock(&memory->lock);
}

void rollback_report(struct db *db)
{
    struct rollback_memory *memory = lock_memory(db_pool(db));
    if (memory->recovered_us == db_state(db)->recovered_us) {
        memory->has_evidence = true;
        conclude(db, memory);
    }
    pthread_mutex_unlock(&memory->lock);
}

void rollback_look(struct db *db)
{
    db_read_state(db);
    struct rollback_memory *memory = lock_memory(db_pool(db));
    bool has_evidence = memory->has_evidence;
    int64_t recovered_us = memory->recovered_us;
    pthread_mutex_unlock(&memory->lock);
    if (!has_evidence || db_failure(db))
        return;
    db_begin(db, LOCK_WAIT_MS);
    db_send(db, &sql_rollback_stop, PARAMS(param_integer(recovered_us)), NULL);
    if (!db_commit_upkeep(db))
        return;
    lock_memory(db_pool(db));
    memory->has_evidence &= memory->recovered_us != recovered_us;
    pthread_mutex_unlock(&memory->lock);
}
