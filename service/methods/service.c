#include "methods/service.h"

#include "base/log.h"

enum {
    UPKEEP_PAUSE_MS = 250,
    BULK_QUEUE = 64,
};

char *service_sealing_label(uint32_t key_id)
{
    return memory_format("semel sealing with %s", key_id_format(key_id).text);
}

static void reload_keyring(struct service *service)
{
    uint32_t before;
    uint32_t after;
    vault_active_key(service->vault, &before);
    char *error = vault_reload(service->vault);
    if (error && !service->keyring_error)
        log_event("keyring_unreadable", error);
    free(service->keyring_error);
    service->keyring_error = error;
    if (vault_active_key(service->vault, &after) && after != before)
        log_event("keyring_activated", key_id_format(after).text);
}

static void run_upkeep(struct job *job, struct db *db)
{
    struct service *service = (struct service *)((char *)job - offsetof(struct service, upkeep));
    if (service->draining)
        return;
    reload_keyring(service);
    uint32_t active;
    if (vault_active_key(service->vault, &active) && !db_is_pooled(db)) {
        auto_free char *label = service_sealing_label(active);
        rows_free(db_run(db, &sql_session_label, PARAMS(param_text(label))));
    }
    lane_defer(service->upkeep_lane, job, UPKEEP_PAUSE_MS);
}

void service_start(struct service *service, const struct settings *settings, struct vault *vault)
{
    size_t depth = (size_t)settings->queue_depth;
    const struct lane_plan plans[LANE_COUNT] = {
        [LANE_RECORDS] = {"records", (size_t)settings->record_workers, 1, depth},
        [LANE_BULK] = {"bulk", 2, 1, BULK_QUEUE},
        [LANE_SWEEPS] = {"sweeps", 2, 1, BULK_QUEUE},
        [LANE_CONTROL] = {"control", 2, 1, (size_t)settings->max_connections},
        [LANE_PARSING] = {"parsing", 2, 1, depth},
    };
    *service =
        (struct service){.settings = settings, .vault = vault, .upkeep = {.run = run_upkeep}};
    batcher_start(&service->batcher, settings, vault);
    for (size_t i = 0; i < LANE_COUNT; i++)
        service->lanes[i] = lane_start(settings, plans[i]);
    service->upkeep_lane = lane_start(settings, (struct lane_plan){"upkeep", 1, 1, 1});
    lane_submit(service->upkeep_lane, &service->upkeep);
}

void service_stop(struct service *service)
{
    service->draining = true;
    lane_stop(service->upkeep_lane);
    for (size_t i = 0; i < LANE_COUNT; i++)
        lane_stop(service->lanes[i]);
    batcher_stop(&service->batcher);
    free(service->keyring_error);
}
