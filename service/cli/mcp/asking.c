#include "cli/mcp/asking.h"

#include "base/instant.h"
#include "cli/client/insist.h"
#include "proxy/mcp/message.h"

#define DEFAULT_ACTOR "semel"

enum {
    PATIENCE_MS = 10000,
    TRIES = 3,
    ANSWER_LIMIT = MCP_MESSAGE_LIMIT + (1 << 20),
};

static struct remote *take_remote(struct asking *asking)
{
    struct remote *remote = NULL;
    pthread_mutex_lock(&asking->lock);
    if (asking->remotes.count)
        remote = asking->remotes.items[--asking->remotes.count];
    auto_free char *error = remote ? NULL : remote_open(asking->data_dir, &remote);
    pthread_mutex_unlock(&asking->lock);
    if (error)
        fprintf(stderr, "semel mcp: %s\n", error);
    return remote;
}

static void send_as(struct remote *remote, const char *actor, json_t *body,
                    struct remote_answer *answer)
{
    json_auto_t *whole = json_copy(body);
    if (actor)
        json_object_set_new(whole, "actorId", json_string(actor));
    const struct remote_request request = {"/idempotency", whole, monotonic_ms() + PATIENCE_MS,
                                           ANSWER_LIMIT};
    remote_insist(remote, &request, &(struct insistence){TRIES}, answer);
}

json_t *asking_ask(struct asking *asking, json_t *body)
{
    struct remote *remote = take_remote(asking);
    auto_remote_answer answer = {0};
    if (!remote)
        return NULL;
    bool uses_default = !asking->actor && !asking->token_is_bound;
    send_as(remote, uses_default ? DEFAULT_ACTOR : asking->actor, body, &answer);
    /* Only Semel knows whether the token is bound, and then it refuses our default. */
    if (uses_default && remote_refused_with(&answer, "forbidden")) {
        send_as(remote, NULL, body, &answer);
        if (remote_refused_with(&answer, "validation_failed"))
            send_as(remote, DEFAULT_ACTOR, body, &answer);
        else if (!answer.message)
            asking->token_is_bound = true;
    }
    if (!answer.body || answer.status == 401 || answer.status == 403)
        fprintf(stderr, "semel mcp: %s\n", answer.message);
    pthread_mutex_lock(&asking->lock);
    list_add(&asking->remotes, remote);
    pthread_mutex_unlock(&asking->lock);
    return json_incref(answer.body);
}

void asking_free(struct asking *asking)
{
    for (size_t i = 0; i < asking->remotes.count; i++)
        remote_close(&(struct remote *){asking->remotes.items[i]});
    list_free(&asking->remotes);
}
