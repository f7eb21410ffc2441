#include "proxy/reuse.h"

#include "proxy/comparison.h"
#include "proxy/key.h"
#include "proxy/replay.h"

#define REDIRECT_METHOD "proxy.redirect"

enum {
    MOST_JUDGMENTS = 8, /* Each further one means that another request has changed the entry. */
    PAYMENT_REQUIRED = 402,
};

static void go_on(struct loop_task *task)
{
    struct reuse *reuse = OWNER_OF(task, struct reuse, task);
    reuse->then(reuse);
}

static void hand_back(struct claim_call *lookup)
{
    struct reuse *reuse = OWNER_OF(lookup, struct reuse, lookup);
    reuse->task.run = go_on;
    loop_queue_push(&reuse->request->http.loop->queue, &reuse->task);
}

/* Makes the lookup one for an entry of the request's actor. */
static void name_entry(struct reuse *reuse, const char *method, struct bytes key)
{
    const struct proxy_request *request = reuse->request;
    const struct vault *vault = request->service->vault;
    const char *actor = key_actor(request);
    claim_call_free(&reuse->lookup);
    reuse->lookup = (struct claim_call){.job.owner = reuse->owner, .done = hand_back};
    reuse->lookup.given =
        (struct label){.method = bytes_from(method), .actor = bytes_from(actor), .key = key};
    const struct digest account = vault_hash_account(vault, request->plan->tenant, actor);
    claim_call_identify(&reuse->lookup, vault, request->plan->tenant, &account);
}

static void ask(struct reuse *reuse, struct claim_request call, void (*then)(struct reuse *reuse))
{
    struct claim_call *lookup = &reuse->lookup;
    lookup->request = call;
    reuse->then = then;
    batcher_submit_all(reuse->request->service, &lookup, 1);
}

/* A redirect is the request's, whatever its credentials, which its fingerprint then checks. */
static void ask_redirect(struct reuse *reuse, struct claim_request call,
                         void (*then)(struct reuse *reuse))
{
    hex_write(reuse->redirect_key, comparison_request_part(&reuse->fingerprint));
    name_entry(reuse, REDIRECT_METHOD, bytes_from(reuse->redirect_key));
    ask(reuse, call, then);
}

static struct optional_digest own_fingerprint(const struct reuse *reuse)
{
    return (struct optional_digest){!reuse->request->plan->sender, reuse->fingerprint};
}

static void refuse(struct reuse *reuse, const struct problem *problem, const char *message)
{
    http_refuse(&reuse->request->http, problem, message);
    reuse->on_answered(reuse);
}

static void refuse_as_another(struct reuse *reuse)
{
    refuse(reuse, &problem_key_reuse_different_args,
           "This key was already used for another request.");
}

/* For the lookup's verdict, which is a replay or a failure. */
static void answer_by_lookup(struct reuse *reuse)
{
    const struct claim_call *entry = &reuse->lookup;
    if (entry->decision.verdict == VERDICT_REPLAY)
        replay_entry(reuse->request, entry);
    else
        replay_refusal(reuse->request, entry);
    reuse->on_answered(reuse);
}

static bool is_trouble(enum verdict verdict)
{
    return verdict == VERDICT_UNAVAILABLE || verdict == VERDICT_UNSEAL_FAILED ||
           verdict == VERDICT_ERASED;
}

/* A request that the API refused may be corrected. A declined payment is an outcome. */
static bool gives_way(struct bytes result)
{
    CLEANUP(answer_free) struct answer answer = {0};
    return answer_read(result, &answer) && answer.status / 100 == 4 &&
           answer.status != PAYMENT_REQUIRED;
}

static void on_other_read(struct reuse *reuse)
{
    const struct claim_call *entry = &reuse->lookup;
    enum verdict verdict = entry->decision.verdict;
    if (is_trouble(verdict))
        answer_by_lookup(reuse);
    else if (verdict != VERDICT_REPLAY)
        reuse->on_claim(reuse, own_fingerprint(reuse), 0);
    else if (gives_way(claim_call_payload(entry)))
        reuse->on_claim(reuse, own_fingerprint(reuse), entry->decision.entry.fence);
    else
        refuse_as_another(reuse);
}

static void on_redirect_read(struct reuse *reuse)
{
    const struct claim_entry *other = &reuse->claim->decision.entry;
    enum verdict verdict = reuse->lookup.decision.verdict;
    if (verdict == VERDICT_REPLAY || is_trouble(verdict)) {
        answer_by_lookup(reuse);
    } else if (verdict == VERDICT_KEY_REUSE) {
        refuse(reuse, &problem_credentials_changed, NULL);
    } else if (other->state != ENTRY_COMPLETED) {
        refuse_as_another(reuse);
    } else {
        name_entry(reuse, "proxy", reuse->claim->given.key);
        ask(reuse, (struct claim_request){OP_GET, other->fingerprint}, on_other_read);
    }
}

void reuse_prepare(struct reuse *reuse)
{
    const struct proxy_request *request = reuse->request;
    const struct settings *settings = request->plan->settings;
    const struct sender *sender = request->plan->sender;
    const char *credentials =
        sender ? sender->credential_headers : settings->proxy_credential_headers;
    if (reuse->format_2_fingerprint.present || !credentials)
        return;
    name_entry(reuse, "proxy", bytes_from(request->key));
    reuse->format_2_fingerprint = (struct optional_digest){
        true, comparison_format_2(request->service->vault,
                                  settings->proxy_actor_header ? NULL : credentials,
                                  &reuse->lookup.key, &request->message)};
}

/* Such a fingerprint does not say what differs, so its entry gives way to nothing. */
static void judge_format_2(struct reuse *reuse, const struct digest *stored)
{
    reuse_prepare(reuse);
    if (!digest_compare(stored, &reuse->format_2_fingerprint.value))
        reuse->on_claim(reuse, reuse->format_2_fingerprint, 0);
    else
        refuse(reuse, &problem_key_reuse_different_args,
               "This key was already used for another request, or with other credentials. If it "
               "is the same request, do not send it under a new key.");
}

void reuse_judge(struct reuse *reuse)
{
    const struct digest *stored = &reuse->claim->decision.entry.fingerprint.value;
    enum difference difference = comparison_difference(stored, &reuse->fingerprint);
    if (++reuse->judged > MOST_JUDGMENTS)
        refuse(reuse, &problem_in_progress, NULL);
    else if (difference == DIFFERENT_FORMAT)
        judge_format_2(reuse, stored);
    else if (difference == DIFFERENT_REQUEST)
        ask_redirect(reuse, (struct claim_request){OP_GET, own_fingerprint(reuse)},
                     on_redirect_read);
    else if (digest_compare(stored, &reuse->fingerprint))
        refuse(reuse, &problem_credentials_changed, NULL);
    else
        reuse->on_claim(reuse, own_fingerprint(reuse), 0);
}

static void on_delivery_read(struct reuse *reuse)
{
    enum verdict verdict = reuse->lookup.decision.verdict;
    if (verdict == VERDICT_ABSENT || verdict == VERDICT_KEY_REUSE)
        reuse->on_claim(reuse, own_fingerprint(reuse), 0);
    else
        answer_by_lookup(reuse);
}

void reuse_find_delivery(struct reuse *reuse)
{
    reuse_prepare(reuse);
    if (reuse->format_2_fingerprint.present)
        ask(reuse, (struct claim_request){OP_GET, reuse->format_2_fingerprint}, on_delivery_read);
    else
        reuse->on_claim(reuse, own_fingerprint(reuse), 0);
}

/* It must outlast the entry of its target, which starts later. */
static void put_redirect(struct reuse *reuse)
{
    const struct plan *plan = reuse->request->plan;
    ask_redirect(
        reuse,
        (struct claim_request){OP_PUT, own_fingerprint(reuse),
                               .ttl_ms = 2 * plan->ttl_ms + plan->settings->proxy_max_call_ms,
                               .payload = reuse->redirect},
        reuse->on_kept);
}

void reuse_keep_redirect(struct reuse *reuse, struct bytes result,
                         void (*on_kept)(struct reuse *reuse))
{
    reuse->redirect = result;
    reuse->on_kept = on_kept;
    ask_redirect(reuse, (struct claim_request){OP_INVALIDATE}, put_redirect);
}

void reuse_free(struct reuse *reuse)
{
    claim_call_free(&reuse->lookup);
}
