#include "api/rest/waiting.h"

#include "access/token.h"
#include "base/collections.h"
#include "base/instant.h"
#include "base/metrics.h"
#include "server/presence.h"
#include "server/request.h"

#include <poll.h>
#include <search.h>
#include <sys/param.h>

enum {
    REVIEW_MS = 50,
    ROLL_CALL_MS = 500,
    /* A token may hold this many places for each that it leaves free. */
    HELD_PER_FREE = 3,
};

struct holder {
    struct digest token; /* First, so that a holder can be looked up by a pointer to its hash. */
    size_t places;
};

static struct request *request_of(const struct waiter *waiter)
{
    return REQUEST_OF(waiter, waiter);
}

static void count_places(struct waiting *waiting, struct holder *holder, int change)
{
    holder->places += (size_t)change;
    waiting->count += (size_t)change;
    metrics_record(METRIC_WAITERS, NULL, NULL, (double)waiting->count);
}

static void leave(struct request *request)
{
    struct waiting *waiting = &request->server->waiting;
    struct holder *holder = request->waiter.holder;
    LIST_REMOVE(&request->waiter, link);
    lookout_remove(&request->waiter.watch);
    count_places(waiting, holder, -1);
    if (holder->places)
        return;
    tdelete(holder, &waiting->holders, digest_compare);
    free(holder);
}

/* False after refusing the request. */
static bool take_place(struct waiting *waiting, struct request *request)
{
    struct waiter *waiter = &request->waiter;
    const struct exchange *exchange = &request->exchange;
    struct digest token = token_hash(token_from_header(exchange->headers[HEADER_AUTHORIZATION]));
    struct holder *holder = tree_find(&waiting->holders, &token, digest_compare);
    size_t free_places = waiting->limit - waiting->count;
    if (!free_places) {
        request_replace_reply(request, &problem_unavailable,
                              "This replica has too many waiting requests. Send it again.");
        return false;
    }
    if (holder && holder->places >= HELD_PER_FREE * free_places) {
        request_replace_reply(request, &problem_rate_limited,
                              "This token has too many waiting requests. Send it again.");
        return false;
    }
    if (!holder) {
        holder = memory_new(sizeof *holder);
        *holder = (struct holder){token};
        tree_add(&waiting->holders, holder, digest_compare);
    }
    count_places(waiting, holder, 1);
    waiter->holder = holder;
    waiter->leave = leave;
    waiter->due = request->started_us / 1000 + waiter->wish.period_ms + 1;
    waiter->watch = (struct watch){exchange->audit.account, token};
    lookout_add(waiting->lookout, &waiter->watch);
    LIST_INSERT_HEAD(&waiting->waiters, waiter, link);
    return true;
}

void waiting_park(struct request *request)
{
    request->waiter.is_parked = true;
    request->waiter.parked_at_us = monotonic_us();
}

static void unpark(struct waiter *waiter)
{
    waiter->is_parked = false;
    waiter->waited_us += monotonic_us() - waiter->parked_at_us;
}

static void send_reply(struct request *request)
{
    if (!request->waiter.is_streaming)
        request->stage = STAGE_ANSWERED;
    request_resume(request);
}

/* A long poll gets the problem, or else the reply that it has. A stream just ends. */
static void end_wait(struct waiter *waiter, const struct problem *problem)
{
    unpark(waiter);
    waiter->wish.waits = false;
    if (problem && !waiter->is_streaming)
        request_replace_reply(request_of(waiter), problem, NULL);
    send_reply(request_of(waiter));
}

static void grant_wish(struct waiting *waiting, struct request *request)
{
    struct waiter *waiter = &request->waiter;
    if (waiter->wish.waits && (waiter->holder || take_place(waiting, request))) {
        waiter->seen = waiter->wish.counter;
        lookout_set_counter(waiting->lookout, &waiter->watch, waiter->seen);
    }
    if (waiter->wish.waits && !waiter->wish.is_stream)
        waiting_park(request);
    else
        send_reply(request);
}

/* Waiters that are equal in this would get the same reply. Each was allowed to read at first. */
static int compare_reads(const void *left, const void *right)
{
    const struct waiter *first = left;
    const struct waiter *second = right;
    const struct exchange *one = &request_of(first)->exchange;
    const struct exchange *other = &request_of(second)->exchange;
    if (first->seen != second->seen)
        return first->seen < second->seen ? -1 : 1;
    int order = digest_compare(&first->watch.account, &second->watch.account);
    if (!order)
        order = strcmp(one->surface, other->surface);
    return order ? order : strcmp(one->query ? one->query : "", other->query ? other->query : "");
}

static const struct problem *refusal_of(const struct waiter *waiter)
{
    if (waiter->watch.is_revoked)
        return &problem_unauthorized;
    if (waiter->watch.is_blind)
        return &problem_unavailable;
    return gate_check_expiry(&request_of(waiter)->exchange.principal);
}

/* By any difference, since a database that was restored may have gone back. */
static bool has_news(const struct waiter *waiter)
{
    return waiter->watch.counter != waiter->seen;
}

/* Whoever is left out reads for itself after the next review. */
static void share_reply(struct waiting *waiting, const struct request *leader)
{
    const struct reply *reply = &leader->exchange.reply;
    struct waiter *waiter;
    LIST_FOREACH(waiter, &waiting->waiters, link) {
        struct request *request = request_of(waiter);
        if (!waiter->is_parked || !has_news(waiter) || compare_reads(waiter, &leader->waiter) ||
            refusal_of(waiter) ||
            (reply->body.size > SMALL_BYTES &&
             !request_charge(request, reply->body.size, PACE_CLIENT)))
            continue;
        unpark(waiter);
        buffer_truncate(&request->exchange.reply.body, 0);
        buffer_add(&request->exchange.reply.body, buffer_bytes(&reply->body));
        waiter->wish = leader->waiter.wish;
        grant_wish(waiting, request);
    }
}

void waiting_take_answer(struct request *request)
{
    struct waiting *waiting = &request->server->waiting;
    struct waiter *waiter = &request->waiter;
    if (waiter->is_rereading)
        tdelete(waiter, &waiting->rereading, compare_reads);
    /* An error names its own request. */
    if (waiter->has_followers && !request->exchange.reply.error_code)
        share_reply(waiting, request);
    if (waiter->has_followers)
        waiting->review_due = 0;
    waiter->is_rereading = waiter->has_followers = false;
    grant_wish(waiting, request);
}

/* One of a crowd reads for all, so that a change to their account cannot flood the workers. */
static void reread(struct waiting *waiting, struct waiter *waiter)
{
    struct waiter *leader = tree_find(&waiting->rereading, waiter, compare_reads);
    if (leader) {
        leader->has_followers = true;
        return;
    }
    unpark(waiter);
    waiter->is_rereading = true;
    waiter->wish = (struct wish){0};
    tree_add(&waiting->rereading, waiter, compare_reads);
    request_enter_again(request_of(waiter));
}

static void review(struct waiting *waiting, struct waiter *waiter, int64_t now)
{
    const struct problem *refusal = refusal_of(waiter);
    bool is_due = now >= waiter->due;
    if (refusal || waiting->server->service->draining || (is_due && !waiter->is_streaming)) {
        end_wait(waiter, refusal);
    } else if (is_due) {
        unpark(waiter);
        waiter->break_silence(request_of(waiter));
        send_reply(request_of(waiter));
    } else if (has_news(waiter)) {
        reread(waiting, waiter);
    }
}

/* libmicrohttpd does not watch a suspended connection, so this asks the sockets. */
static void call_roll(struct waiting *waiting)
{
    auto_free struct pollfd *sockets = memory_zeroed(waiting->count, sizeof *sockets);
    struct pollfd *socket = sockets;
    struct waiter *waiter;
    LIST_FOREACH(waiter, &waiting->waiters, link)
        *socket++ = (struct pollfd){request_of(waiter)->connection->socket, POLLRDHUP, 0};
    if (poll(sockets, waiting->count, 0) <= 0)
        return;
    socket = sockets;
    LIST_FOREACH(waiter, &waiting->waiters, link) {
        if (socket->revents && waiter->is_parked && presence_has_ended(socket->fd, &waiter->probed))
            end_wait(waiter, NULL);
        socket++;
    }
}

int64_t waiting_due(const struct waiting *waiting)
{
    return waiting->count ? MIN(waiting->review_due, lookout_due(waiting->lookout)) : INT64_MAX;
}

void waiting_advance(struct waiting *waiting)
{
    if (!waiting->count)
        return;
    lookout_advance(waiting->lookout);
    int64_t now = monotonic_ms();
    if (now < waiting->review_due)
        return;
    waiting->review_due = now + REVIEW_MS;
    struct waiter *waiter;
    LIST_FOREACH(waiter, &waiting->waiters, link)
        if (waiter->is_parked)
            review(waiting, waiter, now);
    if (now >= waiting->roll_call_due) {
        waiting->roll_call_due = now + ROLL_CALL_MS;
        call_roll(waiting);
    }
}

void waiting_revoke(struct waiting *waiting, const struct digest *hash)
{
    const struct holder *holder = tree_find(&waiting->holders, hash, digest_compare);
    if (!holder)
        return;
    struct waiter *waiter;
    LIST_FOREACH(waiter, &waiting->waiters, link)
        waiter->watch.is_revoked |= waiter->holder == holder;
    waiting->review_due = 0;
}

static void collect(struct loop_task *task)
{
    struct waiting *waiting = (struct waiting *)task;
    lookout_collect(waiting->lookout);
    waiting->review_due = 0;
}

static void on_looked(void *context)
{
    struct waiting *waiting = context;
    loop_queue_push(&waiting->server->queue, &waiting->looked);
}

void waiting_start(struct waiting *waiting, struct server *server)
{
    /* A quarter of the connections stay free for those who do not wait. */
    *waiting = (struct waiting){{.run = collect},
                                server,
                                lookout_new(server->service->pool, on_looked, waiting),
                                .limit = server->connections.free_seats * 3 / 4};
    metrics_record(METRIC_WAITERS, NULL, NULL, 0);
}

void waiting_stop(struct waiting *waiting)
{
    lookout_free(waiting->lookout);
}
