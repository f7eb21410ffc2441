#include "proxy/plan.h"

#include "access/issuer.h"
#include "base/form.h"
#include "base/instant.h"

#include <ctype.h>
#include <curl/curl.h>
#include <sys/param.h>

/* Those that invite the same request again. */
#define RETRY_STATUSES "307,308,401,407,421,425,429"

/* A sender repeats a delivery until it gets a 2xx, and Stripe's can be resent for 30 days. The
 * statuses that are left out say that the outcome is unknown. */
#define WEBHOOK_RETRY_STATUSES "300-407,409-501,503,505-999"
#define WEBHOOK_TTL_MS (31 * DAY_MS)

enum {
    /* So that a forgery, while the API refuses it, does not turn the real delivery away. */
    WEBHOOK_WAIT_MS = 10000,
    /* The lease says only how soon a dead replica's keys show, since a live one renews it. */
    LEASE_SHORTEST_MS = 2000,
    LEASE_LONGEST_MS = 10000,
};

static bool part_is(CURLU *url, CURLUPart name, const char *wanted)
{
    char *part = NULL;
    curl_url_get(url, name, &part, 0);
    bool is = part && wanted ? !strcmp(part, wanted) : part == wanted;
    curl_free(part);
    return is;
}

static bool is_origin(const char *text)
{
    CURLU *url = curl_url();
    memory_require(url);
    bool valid =
        !strpbrk(text, "?#@") && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
        (part_is(url, CURLUPART_SCHEME, "http") || part_is(url, CURLUPART_SCHEME, "https")) &&
        part_is(url, CURLUPART_PATH, "/");
    curl_url_cleanup(url);
    return valid;
}

static bool take_status(struct bytes *text, int *status)
{
    *status = 0;
    for (size_t i = 0; i < 3; i++) {
        if (i == text->size || !isdigit((unsigned char)text->data[i]))
            return false;
        *status = *status * 10 + (text->data[i] - '0');
    }
    *text = (struct bytes){text->data + 3, text->size - 3};
    return *status >= 200;
}

static bool read_statuses(const char *list, bool *statuses)
{
    for (struct bytes item; header_next_item(&list, &item);) {
        int first;
        if (!take_status(&item, &first))
            return false;
        int last = first;
        if (bytes_starts_with(item, "-")) {
            item = (struct bytes){item.data + 1, item.size - 1};
            if (!take_status(&item, &last))
                return false;
        }
        if (item.size || last < first)
            return false;
        while (first <= last)
            statuses[first++] = true;
    }
    return true;
}

static bool are_names(const char *list)
{
    for (struct bytes item; header_next_item(&list, &item);)
        if (!header_is_token(item))
            return false;
    return true;
}

static bool is_pointer(struct bytes text)
{
    auto_buffer token = {0};
    bool is_empty = !text.size;
    while (json_pointer_next(&text, &token))
        continue;
    return !is_empty && !text.size;
}

bool plan_are_pointers(const char *list)
{
    for (struct bytes item; header_next_item(&list, &item);)
        if (!is_pointer(item))
            return false;
    return true;
}

static char *read_key_settings(const struct settings *settings, struct plan *out)
{
    const char *actor = settings->proxy_actor_header;
    out->key_pointer = out->sender ? out->sender->id_pointer : settings->proxy_key_json;
    out->requires_key = out->sender || settings->proxy_require_key;
    if (out->sender &&
        (settings->proxy_key_json || strcmp(settings->proxy_key_header, "Idempotency-Key") != 0))
        return memory_format("--proxy-webhooks says where the key is: leave out --proxy-key-json "
                             "and --proxy-key-header");
    if (!header_is_token(bytes_from(settings->proxy_key_header)))
        return memory_format("--proxy-key-header takes the name of one header");
    if (settings->proxy_key_json && !is_pointer(bytes_from(settings->proxy_key_json)))
        return memory_format("--proxy-key-json takes one JSON pointer, such as /id");
    if (!plan_are_pointers(settings->proxy_ignore))
        return memory_format(
            "--proxy-ignore takes JSON pointers with commas, such as /sentAt,/try");
    if (!plan_are_pointers(settings->mcp_ignore))
        return memory_format("--mcp-ignore takes JSON pointers with commas, such as /memo");
    if (settings->proxy_mcp && (*settings->proxy_mcp != '/' || strchr(settings->proxy_mcp, '?')))
        return memory_format("--proxy-mcp takes a path, such as /mcp");
    if (actor && !header_is_token(bytes_from(actor)))
        return memory_format("--proxy-actor-header takes the name of one header");
    if (!are_names(settings->proxy_credential_headers))
        return memory_format("--proxy-credential-headers takes names of headers, with commas");
    if (!are_names(settings->proxy_credential_cookies))
        return memory_format("--proxy-credential-cookies takes names of cookies, with commas");
    return NULL;
}

const char *plan_tenant(const struct settings *settings)
{
    return settings->proxy_tenant ? settings->proxy_tenant : "proxy";
}

static char *read_entry_settings(const struct settings *settings, struct plan *out)
{
    static const struct field tenant = {"tenant", &field_key, .max = ACTOR_LIMIT};
    const char *on_lapse = settings->proxy_on_lapse ? settings->proxy_on_lapse : "hold";
    const char *statuses = out->sender ? WEBHOOK_RETRY_STATUSES : RETRY_STATUSES;
    int64_t ttl_ms = out->sender ? WEBHOOK_TTL_MS : settings->ttl_ms;
    if (settings->proxy_retry_statuses)
        statuses = settings->proxy_retry_statuses;
    out->tenant = plan_tenant(settings);
    out->ttl_ms = settings->proxy_ttl_ms ? settings->proxy_ttl_ms : ttl_ms;
    out->wait_ms =
        out->sender && !settings->proxy_wait_ms ? WEBHOOK_WAIT_MS : settings->proxy_wait_ms;
    out->lease_ms = MIN(MAX(settings->proxy_timeout_ms, LEASE_SHORTEST_MS), LEASE_LONGEST_MS);
    out->holds = !strcmp(on_lapse, "hold");
    if (!out->holds && strcmp(on_lapse, "retry") != 0)
        return memory_format("--proxy-on-lapse takes hold or retry");
    if (!read_statuses(statuses, out->frees))
        return memory_format("--proxy-retry-statuses takes statuses and ranges from 200 to 999, "
                             "such as 307-308,429");
    auto_issues issues = {0};
    if (!field_accepts(&tenant, bytes_from(out->tenant), &issues))
        return memory_format("--proxy-tenant takes one line of at most %d bytes", ACTOR_LIMIT);
    return NULL;
}

char *plan_read(const struct settings *settings, struct plan *out)
{
    *out = (struct plan){settings};
    if (!is_origin(settings->proxy_upstream))
        return memory_format("--proxy-upstream takes an http or https origin with no path or "
                             "user, such as http://127.0.0.1:3000");
    if (settings->proxy_webhooks && !(out->sender = webhook_sender(settings->proxy_webhooks)))
        return memory_format("--proxy-webhooks takes github, stripe or standard");
    if (!peers_read(settings->proxy_trusted_peers, &out->trusted_peers))
        return memory_format("--proxy-trusted-peers takes none, or up to %d addresses and ranges "
                             "with commas, such as 10.0.0.0/8,::1",
                             PEERS_LIMIT);
    if (settings->proxy_oidc_issuer && (settings->proxy_actor_header || out->sender))
        return memory_format("--proxy-oidc-issuer says whose key it is, so it goes with neither "
                             "--proxy-actor-header nor --proxy-webhooks");
    char *error = issuer_check_settings("proxy-oidc", settings->proxy_oidc_issuer,
                                        settings->proxy_oidc_audience);
    error = error ? error : read_key_settings(settings, out);
    return error ? error : read_entry_settings(settings, out);
}
