#include "proxy/request.h"

#include "proxy/mcp_relay.h"
#include "workers/cost.h"

void proxy_release(struct proxy_request *request)
{
    if (http_has_connection(&request->http) || request->keyed || !mcp_relay_has_ended(request->mcp))
        return;
    mcp_relay_free(request->mcp);
    if (proxy_loop_of(request)->overdrawn == request)
        proxy_loop_of(request)->overdrawn = NULL;
    transfer_free(&request->transfer);
    buffer_free(&request->message.body);
    lines_free(&request->message.lines);
    free(request->message.untrusted_host);
    json_decref(request->refusal_members);
    free(request->key);
    http_free(&request->http);
}

void proxy_refuse_for_upstream(struct proxy_request *request)
{
    enum ending ending = request->transfer.ending;
    if (ending == ENDING_NEVER_SENT)
        http_refuse(&request->http, &problem_upstream_unreachable, NULL);
    else if (ending == ENDING_BROKEN)
        http_refuse(&request->http, &problem_upstream_failed, NULL);
    else if (ending == ENDING_SILENT)
        http_refuse(&request->http, &problem_upstream_timeout, NULL);
    else
        http_refuse(&request->http, &problem_upstream_timeout,
                    "The upstream did not finish within --proxy-max-call-ms. It may have done the "
                    "work.");
}

bool proxy_widen_window(struct proxy_request *request, size_t most)
{
    struct transfer *transfer = &request->transfer;
    struct proxy_loop *loop = proxy_loop_of(request);
    size_t size = transfer->answer.body.size;
    size_t wider = size > most / 2 ? most + 1 : 2 * size;
    if (size > most)
        return false;
    /* One may always go on, or answers that each hold a part could wait for one another. */
    if (!http_charge(&request->http, request->message.body.capacity + cost_of_bytes(wider),
                     PACE_SERVICE)) {
        if (loop->overdrawn && loop->overdrawn != request)
            return true;
        loop->overdrawn = request;
    }
    transfer->window = wider;
    transfer_go_on(transfer);
    return true;
}
