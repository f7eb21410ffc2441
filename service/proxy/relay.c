#include "proxy/relay.h"

#include "proxy/arrival.h"
#include "proxy/keyed.h"
#include "proxy/reply.h"
#include "server/presence.h"

/* The answer to a key may be one that is not kept, so its caller gets one timeout more. */
static bool drain_is_over(const struct passage *passage, int64_t now)
{
    const struct proxy *proxy = passage->proxy;
    bool was_forwarded = passage->key && passage->message.is_whole;
    return proxy->drain_until &&
           now >= proxy->drain_until + (was_forwarded ? proxy->plan.settings->proxy_timeout_ms : 0);
}

/* libmicrohttpd sends nothing before a request has come whole. An upstream that answers earlier may
 * stop reading until its answer is taken, so that answer is buffered. */
static void on_upstream(struct transfer *transfer)
{
    struct passage *passage = PASSAGE_OF(transfer, transfer);
    if (transfer->is_full && !passage->message.is_whole &&
        !passage_widen_window(passage, KEYED_BODY_LIMIT)) {
        passage_refuse(passage, &problem_upstream_failed,
                       "The upstream answered too much before the request had come whole.");
        transfer_cancel(transfer);
    }
    passage_resume(passage);
}

static void pass_through(struct passage *passage)
{
    struct transfer *transfer = &passage->transfer;
    if (!transfer_is_running(transfer) && !transfer->ending)
        transfer_start(transfer, &passage->proxy->upstream, &passage->message, on_upstream);
    transfer_go_on(transfer);
}

static void buffer_upload(struct passage *passage, struct bytes data)
{
    connection_credit(passage->connection, data.size);
    if (passage->received > KEYED_BODY_LIMIT)
        passage_refuse(passage, &problem_too_large, "A request with a key may have 32 MiB.");
    else if (passage->received > UNCOUNTED_BYTES &&
             !passage_charge(passage, passage->received, PACE_CLIENT))
        passage_refuse(passage, &problem_unavailable,
                       "Too many large requests are in progress. Send it again.");
    if (!passage->refusal) {
        buffer_add(&passage->message.body, data);
        return;
    }
    buffer_free(&passage->message.body);
    passage_charge(passage, 0, PACE_SERVICE);
}

static void stream_upload(struct passage *passage, struct bytes data)
{
    struct message *message = &passage->message;
    buffer_add(&message->body, data);
    if (!passage->is_suspended)
        connection_await_client(passage->connection);
    /* After the last piece the handler is called again at once. */
    if ((int64_t)passage->received == message->length)
        return;
    pass_through(passage);
    if (message->body.size >= WINDOW_BYTES && transfer_is_running(&passage->transfer))
        passage_suspend(passage);
}

/* What nobody wants any more earns the caller no time. */
static void take_upload(struct passage *passage, struct bytes data)
{
    passage->received += data.size;
    if (passage->refusal || passage->is_own_answer || passage->transfer.ending)
        return;
    if (passage->key)
        buffer_upload(passage, data);
    else
        stream_upload(passage, data);
}

static void start(struct passage *passage)
{
    passage->message.is_whole = true;
    if (passage->refusal || passage->is_own_answer)
        return;
    if (passage->key)
        keyed_start(passage);
    else
        pass_through(passage);
}

enum MHD_Result relay_advance(void *context, struct MHD_Connection *mhd, const char *url,
                              const char *verb, const char *version, const char *data, size_t *size,
                              void **pointer)
{
    (void)context, (void)url;
    struct passage *passage = *pointer;
    const struct transfer *transfer = &passage->transfer;
    if (passage->was_suspended && !passage->is_suspended)
        connection_handle_before_reading(mhd, passage->was_suspended = false);
    /* A reply queued on the first call closes the connection, so most wait for the last. */
    if (!passage->verb) {
        arrival_read(passage, verb, version);
        return passage->refused_early ? reply_send(passage) : MHD_YES;
    }
    if (passage->has_reply)
        return MHD_YES;
    if (*size) {
        take_upload(passage, (struct bytes){data, *size});
        *size = 0;
        return MHD_YES;
    }
    if (!passage->message.is_whole)
        start(passage);
    if (passage->is_held)
        return MHD_YES;
    if (transfer->ending > ENDING_COMPLETE && !transfer->has_head)
        passage_refuse_for_upstream(passage);
    if (passage->refusal || passage->is_own_answer || transfer->has_head)
        return reply_send(passage);
    passage_suspend(passage);
    return MHD_YES;
}

static void let_go(struct connection *connection)
{
    struct passage *passage = connection->request;
    if (!passage)
        return;
    connection->request = NULL;
    passage->mhd = NULL;
    passage->connection = NULL;
    transfer_cancel(&passage->transfer);
    passage_release(passage);
}

void *relay_begin(void *context, const char *target, struct MHD_Connection *mhd)
{
    struct passage *passage = passage_new(context, mhd, target);
    let_go(passage->connection);
    passage->connection->request = passage;
    connection_await_client(passage->connection);
    return passage;
}

void relay_end(void *context, struct MHD_Connection *mhd, void **pointer,
               enum MHD_RequestTerminationCode why)
{
    (void)mhd;
    struct proxy *proxy = context;
    struct passage *passage = *pointer;
    if (!passage)
        return;
    if (passage->refused_early && why == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        lingering_add(&proxy->lingering, passage->connection->socket);
    connection_rest(passage->connection);
    let_go(passage->connection);
    *pointer = NULL;
}

void relay_notify(void *context, struct MHD_Connection *mhd, void **pointer,
                  enum MHD_ConnectionNotificationCode event)
{
    struct proxy *proxy = context;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        int socket = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *pointer = connection_new(&proxy->connections, socket);
    } else if (*pointer) {
        let_go(*pointer);
        connection_free(*pointer);
        proxy->dealt--;
    }
}

/* A keyed call goes on without its caller, and past the drain, until its entry is settled. */
void relay_check(struct passage *passage, int64_t now)
{
    transfer_check(&passage->transfer, now);
    if (passage->keyed)
        keyed_check(passage->keyed, now);
    if (!passage->mhd || passage->is_held)
        return;
    if (passage->transfer.is_full && !passage->message.is_whole)
        on_upstream(&passage->transfer);
    if (drain_is_over(passage, now) ||
        (passage->is_suspended &&
         presence_has_ended(passage->connection->socket, &passage->was_probed))) {
        passage_cut(passage);
        transfer_cancel(&passage->transfer);
        passage_resume(passage);
    }
}
