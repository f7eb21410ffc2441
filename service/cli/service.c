#include "cli/service.h"

#include "access/issuer.h"
#include "base/spool.h"
#include "claims/batcher.h"
#include "claims/replays.h"
#include "claims/sweeper.h"
#include "records/ledger/names.h"
#include "records/write/pipeline.h"
#include "records/write/queue.h"

enum {
    BULK_QUEUE = 64,
    SPARE_WORKER = 1, /* The one that a tenant leaves to the others. */
    BULK_WORKERS = 2,
    CONTROL_WORKERS = 2,
    PARSING_WORKERS = 2,
    WATCHER_BACKENDS = 2,
};

void service_start(struct service *service, const struct settings *settings, struct vault *vault)
{
    size_t depth = (size_t)settings->queue_depth;
    size_t claims = (size_t)settings->claim_workers;
    size_t records = (size_t)settings->record_workers;
    const struct lane_plan plans[LANE_COUNT] = {
        [LANE_RECORDS] = {"records", records + SPARE_WORKER, GROUP_LIMIT, depth, (records + 1) / 2},
        [LANE_CLAIMS] = {"claims", claims + SPARE_WORKER, ENVELOPE_BATCH_LIMIT, depth, claims},
        [LANE_BULK] = {"bulk", BULK_WORKERS + SPARE_WORKER, 1, BULK_QUEUE},
        [LANE_CONTROL] = {"control", CONTROL_WORKERS, 1, (size_t)settings->max_connections},
        [LANE_PARSING] = {"parsing", PARSING_WORKERS + SPARE_WORKER, 1, depth},
    };
    size_t backends = WATCHER_BACKENDS;
    for (size_t i = 0; i < LANE_COUNT; i++)
        backends += i == LANE_PARSING ? 0 : plans[i].workers;
    *service = (struct service){settings, vault, pool_new(settings, backends)};
    spool_set_limit((uint64_t)settings->spool_bytes);
    for (size_t i = 0; i < LANE_COUNT; i++)
        service->lanes[i] = lane_start(service->pool, plans[i]);
    service->writes = write_queue_new(settings, service->lanes[LANE_RECORDS]);
    service->issuer = issuer_start(settings->oidc_issuer);
    service->grants = grants_new();
    service->replays = replays_new(service->lanes[LANE_CLAIMS]);
    service->sweeper = settings->sweep ? sweeper_start(service->lanes[LANE_BULK]) : NULL;
    service->names = name_cache_new();
    upkeep_start(&service->upkeep, settings, vault, service->pool);
}

void service_stop(struct service *service)
{
    service->draining = true;
    upkeep_stop(&service->upkeep);
    sweeper_stop(service->sweeper);
    replays_flush(service->replays);
    for (size_t i = 0; i < LANE_COUNT; i++)
        lane_stop(service->lanes[i]);
    issuer_stop(service->issuer);
    for (size_t i = 0; i < LANE_COUNT; i++)
        lane_free(service->lanes[i]);
    sweeper_free(service->sweeper);
    free(service->grants);
    replays_free(service->replays);
    write_queue_free(service->writes);
    name_cache_free(service->names);
    pool_free(service->pool);
}

void service_hold(struct service *service)
{
    lane_hold(service->lanes[LANE_CLAIMS]);
    lane_hold(service->lanes[LANE_RECORDS]);
}

void service_release(struct service *service)
{
    lane_release(service->lanes[LANE_CLAIMS]);
    lane_release(service->lanes[LANE_RECORDS]);
}
