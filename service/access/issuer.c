#include "access/issuer.h"

#include "base/instant.h"
#include "base/log.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    FETCH_PATIENCE_MS = 3000,
    FETCHES_APART_MS = 3000,
    AFTER_FAILURE_MS = 30000,
    REFRESH_MS = 300000, /* So a key that the issuer has withdrawn stops working. */
    DOCUMENT_LIMIT = 1 << 20,
    KEYS_LIMIT = 100,
};

struct issuer {
    const char *url;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wanted;
    atomic_bool is_stopping;
    json_t *keys;
    int64_t wanted_since; /* These two are by monotonic_us. */
    int64_t fetched_from; /* When the last fetch that has ended began. */
    bool has_failed;
};

static bool is_loopback(const char *host)
{
    struct in_addr address;
    return !strcmp(host, "localhost") || !strcmp(host, "[::1]") ||
           (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

static bool is_local(const char *url)
{
    CURLU *parts = curl_url();
    char *host = NULL;
    bool is_found = !curl_url_set(parts, CURLUPART_URL, url, 0) &&
                    !curl_url_get(parts, CURLUPART_HOST, &host, 0) && is_loopback(host);
    curl_free(host);
    curl_url_cleanup(parts);
    return is_found;
}

static bool is_safe(const char *url)
{
    return bytes_starts_with(bytes_from(url), "https://") ||
           (bytes_starts_with(bytes_from(url), "http://") && is_local(url));
}

char *issuer_check_settings(const char *prefix, const char *url, const char *audiences)
{
    if (!url != !audiences)
        return memory_format("--%s-issuer and --%s-audience go together", prefix, prefix);
    if (url && (!is_safe(url) || strpbrk(url, "?#")))
        return memory_format("--%s-issuer takes the issuer's https URL, as in its tokens' iss. "
                             "Only on loopback may it be http.",
                             prefix);
    return NULL;
}

static size_t keep(const char *data, size_t one, size_t size, void *body)
{
    (void)one;
    buffer_add(body, (struct bytes){data, size});
    return ((struct buffer *)body)->size <= DOCUMENT_LIMIT ? size : 0;
}

static int is_stopping(void *issuer, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                       curl_off_t up)
{
    (void)down_total, (void)down, (void)up_total, (void)up;
    return ((struct issuer *)issuer)->is_stopping;
}

static json_t *fail(const char *why)
{
    log_event("oidc_keys_not_fetched", why);
    return NULL;
}

/* Follows no redirect. */
static json_t *fetch(struct issuer *issuer, const char *url)
{
    auto_buffer body = {0};
    CURL *curl = curl_easy_init();
    memory_require(curl != NULL);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, is_local(url) ? "*" : NULL);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "semel/" SEMEL_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)FETCH_PATIENCE_MS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_stopping);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, issuer);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    if (code != CURLE_OK)
        return fail(curl_easy_strerror(code));
    json_t *document = body.size ? json_read(buffer_bytes(&body), NULL, NULL) : NULL;
    return document ? document : fail("the answer is no JSON");
}

static json_t *fetch_keys(struct issuer *issuer)
{
    int size = (int)strlen(issuer->url);
    auto_free char *url = memory_format("%.*s/.well-known/openid-configuration",
                                        size - (issuer->url[size - 1] == '/'), issuer->url);
    json_auto_t *discovery = fetch(issuer, url);
    const char *keys_url = json_get_text(discovery, "jwks_uri");
    if (!discovery)
        return NULL;
    if (!json_text_is(json_object_get(discovery, "issuer"), issuer->url))
        return fail("the discovery document names another issuer; a final slash counts");
    if (!keys_url || !is_safe(keys_url) || (is_local(keys_url) && !is_local(issuer->url)))
        return fail("the discovery document has no https jwks_uri");
    json_auto_t *set = fetch(issuer, keys_url);
    json_t *keys = json_object_get(set, "keys");
    if (set && (!json_is_array(keys) || json_array_size(keys) > KEYS_LIMIT))
        return fail("the key set has no list of at most 100 keys");
    return json_incref(keys);
}

/* With the lock held. */
static void await_turn(struct issuer *issuer)
{
    int64_t last_ms = issuer->fetched_from / 1000;
    int64_t usual_ms = issuer->has_failed ? AFTER_FAILURE_MS : REFRESH_MS;
    while (!issuer->is_stopping) {
        bool is_wanted = issuer->wanted_since >= issuer->fetched_from;
        int64_t due = last_ms + (is_wanted ? FETCHES_APART_MS : usual_ms);
        if (monotonic_ms() >= due)
            return;
        pthread_cond_clockwait(&issuer->wanted, &issuer->lock, CLOCK_MONOTONIC,
                               &(struct timespec){due / 1000, due % 1000 * 1000000});
    }
}

static void *run(void *argument)
{
    struct issuer *issuer = argument;
    while (!issuer->is_stopping) {
        int64_t began = monotonic_us();
        json_t *keys = fetch_keys(issuer);
        pthread_mutex_lock(&issuer->lock);
        issuer->fetched_from = began;
        issuer->has_failed = !keys;
        if (keys) {
            json_decref(issuer->keys);
            issuer->keys = keys;
        }
        await_turn(issuer);
        pthread_mutex_unlock(&issuer->lock);
    }
    return NULL;
}

struct issuer *issuer_start(const char *url)
{
    if (!url)
        return NULL;
    memory_require(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    struct issuer *issuer = memory_new(sizeof *issuer);
    *issuer =
        (struct issuer){url, .lock = PTHREAD_MUTEX_INITIALIZER, .wanted = PTHREAD_COND_INITIALIZER};
    memory_require(!pthread_create(&issuer->thread, NULL, run, issuer));
    return issuer;
}

void issuer_stop(struct issuer *issuer)
{
    if (!issuer)
        return;
    pthread_mutex_lock(&issuer->lock);
    issuer->is_stopping = true;
    pthread_cond_signal(&issuer->wanted);
    pthread_mutex_unlock(&issuer->lock);
    pthread_join(issuer->thread, NULL);
    json_decref(issuer->keys);
    free(issuer);
}

const char *issuer_url(const struct issuer *issuer)
{
    return issuer->url;
}

json_t *issuer_keys(struct issuer *issuer)
{
    pthread_mutex_lock(&issuer->lock);
    json_t *keys = json_incref(issuer->keys);
    pthread_mutex_unlock(&issuer->lock);
    return keys;
}

enum issuer_news issuer_refresh(struct issuer *issuer, int64_t since)
{
    pthread_mutex_lock(&issuer->lock);
    enum issuer_news news = issuer->has_failed ? ISSUER_DOWN : ISSUER_ANSWERED;
    if (issuer->fetched_from <= since) {
        news = ISSUER_ASKING;
        issuer->wanted_since = since > issuer->wanted_since ? since : issuer->wanted_since;
        pthread_cond_signal(&issuer->wanted);
    }
    pthread_mutex_unlock(&issuer->lock);
    return news;
}
