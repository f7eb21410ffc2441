#include "api/rest/waiting.h"

#include "access/token.h"
#include "api/rest/request.h"
#include "base/collections.h"
#include "base/instant.h"
#include "base/metrics.h"

#include <search.h>
#include <sys/param.h>

enum {
    REVIEW_MS = 50,
    SOCKETS_MS = 500,
    /* A token may hold this many places for each that it leaves free. */
    HELD_PER_FREE = 3,
};

struct token_places {
    struct digest token; /* First, so that it can be looked up by a pointer to its hash. */
    size_t count;
};

static struct request *request_of(const struct waiter *waiter)
{
    return REQUEST_OF(waiter, waiter);
}

static void count_places(struct waiting *waiting, struct token_places *places, int change)
{
    places->count += (size_t)change;
    waiting->count += (size_t)change;
    metrics_record(METRIC_WAITERS, NULL, NULL, (double)waiting->count);
}

static void leave(struct waiting *waiting, struct request *request)
{
    struct token_places *places = request->waiter.places;
    LIST_REMOVE(&request->waiter, link);
    poller_remove(&request->waiter.watch);
    count_places(waiting, places, -1);
    if (places->count)
        return;
    tdelete(places, &waiting->tokens, digest_compare);
    free(places);
}

/* False after refusing the request. */
static bool take_place(struct waiting *waiting, struct request *request)
{
    struct waiter *waiter = &request->waiter;
    const struct exchange *exchange = &request->exchange;
    struct digest token = token_hash(token_from_header(exchange->headers[HEADER_AUTHORIZATION]));
    struct token_places *places = tree_find(&waiting->tokens, &token, digest_compare);
    size_t free_places = waiting->limit - waiting->count;
    if (!free_places) {
        request_replace_reply(request, &problem_unavailable,
                              "This replica has too many waiting requests. Send it again.");
        return false;
    }
    if (places && places->count >= HELD_PER_FREE * free_places) {
        request_replace_reply(request, &problem_rate_limited,
                              "This token has too many waiting requests. Send it again.");
        return false;
    }
    if (!places) {
        places = memory_new(sizeof *places);
        *places = (struct token_places){token};
        tree_add(&waiting->tokens, places, digest_compare);
    }
    count_places(waiting, places, 1);
    waiter->places = places;
    waiter->due = request->http.started_us / 1000 + waiter->wait.period_ms + 1;
    waiter->watch = (struct watch){exchange->audit.account, token, &exchange->principal.sign_in};
    poller_add(waiting->poller, &waiter->watch);
    LIST_INSERT_HEAD(&waiting->waiters, waiter, link);
    return true;
}

static void park(struct request *request)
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
    http_resume_later(&request->http);
}

/* A long poll gets the problem, or else the reply that it has. A stream just ends. */
static void end_wait(struct waiter *waiter, const struct problem *problem)
{
    unpark(waiter);
    waiter->wait.is_wanted = false;
    if (problem && !waiter->is_streaming)
        request_replace_reply(request_of(waiter), problem, NULL);
    send_reply(request_of(waiter));
}

static void follow_wait(struct waiting *waiting, struct request *request)
{
    struct waiter *waiter = &request->waiter;
    if (waiter->wait.is_wanted && (waiter->places || take_place(waiting, request))) {
        waiter->seen = waiter->wait.counter;
        poller_set_counter(waiting->poller, &waiter->watch, waiter->seen);
    }
    if (waiter->wait.is_wanted && !waiter->wait.is_stream)
        park(request);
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
    if (waiter->watch.has_lost_grant)
        return &problem_foreign_actor;
    if (waiter->watch.is_blind)
        return &problem_unavailable;
    return token_expiry_problem(&request_of(waiter)->exchange.principal);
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
            refusal_of(waiter) || waiter->watch.has_other_grant ||
            (reply->body.size > SMALL_BYTES &&
             !http_charge(&request->http, reply->body.size, PACE_CLIENT)))
            continue;
        unpark(waiter);
        buffer_truncate(&request->exchange.reply.body, 0);
        buffer_add(&request->exchange.reply.body, buffer_bytes(&reply->body));
        waiter->wait = leader->waiter.wait;
        follow_wait(waiting, request);
    }
}

static void take_answer(struct loop_task *task)
{
    struct request *request = REQUEST_OF(task, task);
    struct waiting *waiting = &request_api(request)->waiting;
    struct waiter *waiter = &request->waiter;
    if (!waiter->wait.is_wanted && !waiter->places) {
        request->stage = STAGE_ANSWERED;
        http_resume(&request->http);
        return;
    }
    pthread_mutex_lock(&waiting->lock);
    if (waiter->is_rereading)
        tdelete(waiter, &waiting->rereading, compare_reads);
    /* An error names its own request. */
    if (waiter->has_followers && !request->exchange.reply.error_code)
        share_reply(waiting, request);
    if (waiter->has_followers)
        waiting->review_due = 0;
    waiter->is_rereading = waiter->has_followers = false;
    follow_wait(waiting, request);
    pthread_mutex_unlock(&waiting->lock);
}

/* By way of its loop, since a door that is entered again may answer while the lock is held. */
void waiting_take_answer(struct exchange *exchange)
{
    struct request *request = REQUEST_OF(exchange, exchange);
    request->task.run = take_answer;
    loop_queue_push(&request->http.loop->queue, &request->task);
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
    waiter->wait = (struct wait_plan){0};
    tree_add(&waiting->rereading, waiter, compare_reads);
    request_enter_again(request_of(waiter), waiting_take_answer);
}

static void review(struct waiting *waiting, struct waiter *waiter, int64_t now)
{
    const struct problem *refusal = refusal_of(waiter);
    bool is_due = now >= waiter->due;
    /* Under another grant nothing is refused yet: the next request is judged by its terms. */
    if (refusal || waiter->watch.has_other_grant || waiting->service->draining ||
        (is_due && !waiter->is_streaming)) {
        end_wait(waiter, refusal);
    } else if (is_due) {
        unpark(waiter);
        waiter->break_silence(request_of(waiter));
        send_reply(request_of(waiter));
    } else if (has_news(waiter)) {
        reread(waiting, waiter);
    }
}

static void review_all(struct waiting *waiting)
{
    int64_t now = monotonic_ms();
    if (now < waiting->review_due)
        return;
    waiting->review_due = now + REVIEW_MS;
    bool asks_sockets = now >= waiting->sockets_due;
    if (asks_sockets)
        waiting->sockets_due = now + SOCKETS_MS;
    struct waiter *waiter;
    LIST_FOREACH(waiter, &waiting->waiters, link) {
        if (waiter->is_parked && asks_sockets && http_client_has_left(&request_of(waiter)->http))
            end_wait(waiter, NULL);
        else if (waiter->is_parked)
            review(waiting, waiter, now);
    }
}

int64_t waiting_due(struct waiting *waiting)
{
    if (!waiting->count)
        return INT64_MAX;
    pthread_mutex_lock(&waiting->lock);
    int64_t due = MIN(waiting->review_due, poller_due(waiting->poller));
    pthread_mutex_unlock(&waiting->lock);
    return due;
}

void waiting_advance(struct waiting *waiting)
{
    if (!waiting->count)
        return;
    pthread_mutex_lock(&waiting->lock);
    poller_advance(waiting->poller);
    review_all(waiting);
    pthread_mutex_unlock(&waiting->lock);
}

void waiting_park(struct request *request)
{
    struct waiting *waiting = &request_api(request)->waiting;
    pthread_mutex_lock(&waiting->lock);
    park(request);
    pthread_mutex_unlock(&waiting->lock);
}

void waiting_leave(struct request *request)
{
    if (!request->waiter.places)
        return;
    struct waiting *waiting = &request_api(request)->waiting;
    pthread_mutex_lock(&waiting->lock);
    leave(waiting, request);
    pthread_mutex_unlock(&waiting->lock);
}

void waiting_revoke(struct waiting *waiting, const struct digest *hash)
{
    pthread_mutex_lock(&waiting->lock);
    const struct token_places *places = tree_find(&waiting->tokens, hash, digest_compare);
    if (places) {
        struct waiter *waiter;
        LIST_FOREACH(waiter, &waiting->waiters, link)
            waiter->watch.is_revoked |= waiter->places == places;
        waiting->review_due = 0;
    }
    pthread_mutex_unlock(&waiting->lock);
}

static void on_polled(void *context)
{
    struct waiting *waiting = context;
    pthread_mutex_lock(&waiting->lock);
    poller_collect(waiting->poller);
    waiting->review_due = 0;
    review_all(waiting);
    pthread_mutex_unlock(&waiting->lock);
}

void waiting_start(struct waiting *waiting, struct service *service, size_t connections)
{
    /* A quarter of the connections stay free for those who do not wait. */
    *waiting = (struct waiting){PTHREAD_MUTEX_INITIALIZER, service,
                                poller_new(service->lanes[LANE_CONTROL], on_polled, waiting),
                                .limit = connections * 3 / 4};
    metrics_record(METRIC_WAITERS, NULL, NULL, 0);
}

void waiting_free(struct waiting *waiting)
{
    poller_free(waiting->poller);
}
