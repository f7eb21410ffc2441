#include "proxy/mcp_claims.h"

#include "api/methods/start.h"
#include "api/methods/table.h"

#include <semaphore.h>

static void on_done(struct call *call)
{
    sem_post(call->context);
}

static bool never(struct exchange *exchange)
{
    (void)exchange;
    return false;
}

json_t *mcp_claims_ask(struct service *service, const char *tenant, const char *actor, json_t *body)
{
    static const struct json_slices payloads = {2, {"result", "checkpoint"}, 2};
    struct exchange exchange = {service, "proxy", .principal.scopes = SCOPE_IDEMPOTENCY,
                                .client_left = never};
    snprintf(exchange.principal.tenant, sizeof exchange.principal.tenant, "%s", tenant);
    json_t *args = json_copy(body);
    json_object_del(args, "op");
    json_object_set_new(args, "actorId", json_string(actor));
    struct call *call =
        call_new(&exchange, method_for_op(json_object_get(body, "op")), args, on_done);
    sem_t done;
    sem_init(&done, 0, 0);
    call->context = &done;
    call_start(call);
    while (sem_wait(&done) != 0)
        continue;
    auto_buffer text = {0};
    buffer_char(&text, '{');
    outcome_write_members(&call->outcome, exchange.request_id, &text);
    buffer_char(&text, '}');
    call_free(call);
    return json_read(buffer_bytes(&text), &payloads, NULL);
}
