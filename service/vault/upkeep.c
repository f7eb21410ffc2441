#include "vault/upkeep.h"

#include "base/instant.h"
#include "base/log.h"
#include "store/clock.h"
#include "store/durability.h"
#include "store/recovery.h"
#include "store/rollback.h"
#include "store/watch.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    CHECK_PAUSE_MS = 30000
};

static char *sealing_label(uint32_t key_id)
{
    return memory_format("semel sealing with %s", key_id_format(key_id).text);
}

bool upkeep_is_sealing_with(struct db *db, uint32_t key_id)
{
    auto_free char *label = sealing_label(key_id);
    auto_rows count = db_run(db, &sql_session_count_labelled, PARAMS(param_text(label)));
    return rows_scalar(count);
}

/* False once the replica is stopping. */
static bool pause_between(const struct upkeep *upkeep)
{
    return poll(&(struct pollfd){upkeep->stop, POLLIN, 0}, 1, UPKEEP_PAUSE_MS) <= 0;
}

static void *reload_keyring(void *context)
{
    const struct upkeep *upkeep = context;
    bool was_unreadable = false;
    do {
        uint32_t before;
        uint32_t after;
        vault_active_key(upkeep->vault, &before);
        auto_free char *error = vault_reload(upkeep->vault);
        if (error && !was_unreadable)
            log_event("keyring_unreadable", error);
        was_unreadable = error != NULL;
        if (vault_active_key(upkeep->vault, &after) && after != before)
            log_event("keyring_activated", key_id_format(after).text);
    } while (pause_between(upkeep));
    return NULL;
}

struct last_look {
    int64_t at;
    int64_t next_at; /* At the latest. */
    uint32_t active_key;
    bool is_labelled;
};

static uint32_t active_key(struct vault *vault)
{
    uint32_t id;
    return vault_active_key(vault, &id) ? id : 0;
}

static void look(struct vault *vault, struct db *db, struct last_look *last)
{
    last->at = monotonic_ms();
    last->active_key = active_key(vault);
    /* Where connections are few, this one is shared too, and a label on it would go stale. */
    bool shares = pool_is_scarce(db_pool(db));
    uint32_t active;
    bool labels = !shares && vault_active_key(vault, &active) && !db_is_pooled(db);
    auto_free char *label = labels ? sealing_label(active) : NULL;
    if (labels || last->is_labelled)
        db_send(db, &sql_session_label, PARAMS(param_text(label)), NULL);
    last->next_at = watch_backends(db);
    if (!db_failure(db))
        last->is_labelled = labels;
}

struct checks {
    int64_t due_at;
    bool was_unsafe;
};

/* Traffic finds a rollback and a wrong clock by itself. An idle replica must say so too. */
static void check_database(const struct settings *settings, struct db *db, struct checks *checks)
{
    if (db_failure(db) == DB_REFUSED) { /* Its role may not look at backends. */
        db_log_failure(db);
        db_recover(db);
    }
    bool is_due = monotonic_ms() >= checks->due_at || db_is_unchecked(db);
    if (is_due || rollback_is_found(db_pool(db)))
        rollback_look(db);
    if (!strcmp(settings->on_rollback, "continue"))
        recovery_run_unattended(db);
    if (!is_due || db_failure(db))
        return;
    checks->due_at = monotonic_ms() + CHECK_PAUSE_MS;
    clock_read(db);
    auto_free char *danger = durability_check(db);
    if (danger && !checks->was_unsafe)
        log_event("database_unsafe", danger);
    checks->was_unsafe = danger != NULL;
}

/* An idle replica leaves the database alone. None of this asks it anything. */
static bool may_rest(struct vault *vault, struct db *db, const struct last_look *last)
{
    return monotonic_ms() < last->next_at && active_key(vault) == last->active_key &&
           !rollback_is_found(db_pool(db)) && watch_may_rest(db, last->at);
}

static void *watch(void *context)
{
    const struct upkeep *upkeep = context;
    struct db *db = db_new_watcher(upkeep->pool);
    struct last_look last = {0};
    struct checks checks = {0};
    do {
        if (may_rest(upkeep->vault, db, &last))
            continue;
        look(upkeep->vault, db, &last);
        check_database(upkeep->settings, db, &checks);
        if (db_failure(db))
            last.next_at = 0;
        else if (!last.is_labelled && pool_is_scarce(upkeep->pool))
            db_release(db);
        db_log_failure(db);
        db_recover(db);
    } while (pause_between(upkeep));
    db_free(db);
    return NULL;
}

void upkeep_start(struct upkeep *upkeep, const struct settings *settings, struct vault *vault,
                  struct pool *pool)
{
    *upkeep = (struct upkeep){settings, vault, pool, .stop = eventfd(0, EFD_CLOEXEC)};
    memory_require(upkeep->stop >= 0 &&
                   !pthread_create(&upkeep->reloader, NULL, reload_keyring, upkeep) &&
                   !pthread_create(&upkeep->watcher, NULL, watch, upkeep));
    pthread_setname_np(upkeep->reloader, "keyring");
    pthread_setname_np(upkeep->watcher, "watch");
}

void upkeep_stop(struct upkeep *upkeep)
{
    eventfd_write(upkeep->stop, 1);
    pthread_join(upkeep->reloader, NULL);
    pthread_join(upkeep->watcher, NULL);
    close(upkeep->stop);
}
