#include "api/rest/revocation.h"

#include "server/request.h"

struct revocation {
    struct loop_task task; /* First, so that a pointer to it is one to the revocation. */
    struct server *server;
    size_t count;
    struct digest hashes[];
};

static void apply(struct loop_task *task)
{
    struct revocation *revocation = (struct revocation *)task;
    for (size_t i = 0; i < revocation->count; i++) {
        gate_revoke(&revocation->server->gate, &revocation->hashes[i]);
        waiting_revoke(&revocation->server->waiting, &revocation->hashes[i]);
    }
    free(revocation);
}

void revocation_announce(struct exchange *exchange, struct bytes hashes)
{
    if (!hashes.size)
        return;
    struct server *server = REQUEST_OF(exchange, exchange)->server;
    struct revocation *revocation = memory_new(sizeof *revocation + hashes.size);
    *revocation = (struct revocation){{.run = apply}, server, hashes.size / sizeof(struct digest)};
    memcpy(revocation->hashes, hashes.data, hashes.size);
    loop_queue_push(&server->queue, &revocation->task);
}
