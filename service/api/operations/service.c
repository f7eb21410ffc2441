#include "api/operations/service.h"

#include "base/spool.h"
#include "claims/batcher.h"
#include "files/import/sheet.h"
#include "records/ledger/names.h"
#include "records/write/queue.h"

enum {
    BULK_QUEUE = 64,
    OTHER_BACKENDS = 9, /* Beside the claim and record workers'. It makes 15 with the defaults. */
};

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
    size_t backends = (size_t)(settings->claim_workers + settings->record_workers) + OTHER_BACKENDS;
    *service = (struct service){settings, vault, pool_new(settings, backends)};
    spool_set_limit((uint64_t)settings->spool_bytes);
    sheet_find_converters();
    service->batcher = batcher_start(settings, vault, service->pool);
    service->writes = write_queue_start(settings, service->pool);
    service->names = name_cache_new();
    for (size_t i = 0; i < LANE_COUNT; i++)
        service->lanes[i] = lane_start(service->pool, plans[i]);
    upkeep_start(&service->upkeep, vault, service->pool);
}

void service_stop(struct service *service)
{
    service->draining = true;
    upkeep_stop(&service->upkeep);
    for (size_t i = 0; i < LANE_COUNT; i++)
        lane_stop(service->lanes[i]);
    batcher_stop(service->batcher);
    write_queue_stop(service->writes);
    name_cache_free(service->names);
    pool_free(service->pool);
}

void service_hold(struct service *service)
{
    lane_hold(service->batcher->together);
    lane_hold(write_queue_lane(service->writes));
}

void service_release(struct service *service)
{
    lane_release(service->batcher->together);
    lane_release(write_queue_lane(service->writes));
}
