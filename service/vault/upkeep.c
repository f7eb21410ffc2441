#include "vault/upkeep.h"

#include "base/log.h"
#include "store/watch.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    PAUSE_MS = 250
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
    return poll(&(struct pollfd){upkeep->stop, POLLIN, 0}, 1, PAUSE_MS) <= 0;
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

static void look(struct vault *vault, struct db *db, bool *is_labelled)
{
    /* Where connections are few, this one is shared too, and a label on it would go stale. */
    bool shares = pool_is_scarce(db_pool(db));
    uint32_t active;
    bool labels = !shares && vault_active_key(vault, &active) && !db_is_pooled(db);
    auto_free char *label = labels ? sealing_label(active) : NULL;
    if (labels || *is_labelled)
        db_send(db, &sql_session_label, PARAMS(param_text(label)), NULL);
    watch_backends(db);
    if (db_failure(db))
        return;
    *is_labelled = labels;
    if (shares)
        db_release(db);
}

static void *watch(void *context)
{
    const struct upkeep *upkeep = context;
    struct db *db = db_new_watcher(upkeep->pool);
    bool is_labelled = false;
    do {
        look(upkeep->vault, db, &is_labelled);
        db_log_failure(db);
        db_recover(db);
    } while (pause_between(upkeep));
    db_free(db);
    return NULL;
}

void upkeep_start(struct upkeep *upkeep, struct vault *vault, struct pool *pool)
{
    *upkeep = (struct upkeep){vault, pool, .stop = eventfd(0, EFD_CLOEXEC)};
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
