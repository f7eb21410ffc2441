#include "proxy/proxy.h"

#include "base/log.h"
#include "proxy/dealer.h"
#include "proxy/loop.h"
#include "server/listener.h"

#include <sched.h>
#include <sys/param.h>

enum {
    MOST_LOOPS = 4,
    LEAST_CONNECTIONS_A_LOOP = 64,
};

struct runner {
    struct guest guest; /* First, so that a pointer to it is one to the whole. */
    struct dealer dealer;
    char *address;
};

static bool can_replay(struct bytes result)
{
    CLEANUP(answer_free) struct answer answer = {0};
    return answer_read(result, &answer);
}

static void start(struct guest *guest, struct service *service, struct budget *budget)
{
    struct runner *runner = (struct runner *)guest;
    service->proxy_tenant = runner->dealer.loops->plan.tenant;
    service->proxy_can_replay = can_replay;
    for (size_t i = 0; i < runner->dealer.count; i++)
        loop_start(&runner->dealer.loops[i], service, budget);
    log_event("proxy_listening", runner->address);
}

static void finish(struct guest *guest)
{
    const struct dealer *dealer = &((struct runner *)guest)->dealer;
    for (size_t i = 0; i < dealer->count; i++)
        loop_join(&dealer->loops[i]);
}

/* One for each core, unless so few connections are allowed that a share of them is of no use. */
static size_t count_loops(const struct settings *settings)
{
    cpu_set_t cores;
    int64_t count = sched_getaffinity(0, sizeof cores, &cores) ? MOST_LOOPS : CPU_COUNT(&cores);
    count = MIN(count, settings->max_connections / LEAST_CONNECTIONS_A_LOOP);
    return (size_t)MAX(MIN(count, MOST_LOOPS), 1);
}

char *proxy_serve(const struct settings *settings, struct vault *vault,
                  void (*on_listening)(const char *url, void *context), void *context)
{
    if (!settings->proxy_upstream)
        return server_run(settings, vault, NULL, on_listening, context);
    memory_require(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    struct runner runner = {{start, finish}, {.count = count_loops(settings)}};
    struct dealer *dealer = &runner.dealer;
    struct plan plan = {0};
    char *error = plan_read(settings, &plan);
    if (error ||
        (error = listener_open(settings->proxy_listen, &dealer->listener, &runner.address)))
        return error;
    dealer->loops = memory_zeroed(dealer->count, sizeof *dealer->loops);
    dealer->loops->dealer = dealer;
    for (size_t i = 0; i < dealer->count; i++)
        loop_open(&dealer->loops[i], &plan, dealer->count);

    error = server_run(settings, vault, &runner.guest, on_listening, context);

    for (size_t i = 0; i < dealer->count; i++)
        loop_close(&dealer->loops[i]);
    free(dealer->loops);
    free(runner.address);
    return error;
}
