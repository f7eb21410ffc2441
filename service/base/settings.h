/* The values of all settings. cli/options.c has their names, defaults and help. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Text settings borrow from the arguments or the environment, and are NULL when unset. */
struct settings {
    const char *database_url;
    const char *keyring;
    bool unsealed;
    bool allow_plain;
    int64_t database_timeout_ms;
    char schema[256]; /* No option: where the installation was found, as a quoted name. */

    const char *listen;
    const char *public_url;
    const char *allowed_origins;
    bool console;
    const char *tls_cert;
    const char *tls_key;
    int64_t ttl_ms;
    bool sweep;
    const char *on_rollback;
    bool trust_storage;
    int64_t max_result_bytes;
    bool fingerprint_args;
    int64_t request_timeout_ms;
    int64_t drain_ms;
    int64_t max_connections;
    int64_t loops; /* 0 for one on each core. */
    int64_t buffer_bytes;
    int64_t spool_bytes;
    int64_t queue_depth;
    int64_t claim_workers;
    int64_t record_workers;
    int64_t rate_limit;

    const char *oidc_issuer;
    const char *oidc_audience;
    const char *oidc_tenant;
    const char *oidc_scopes;

    const char *proxy_upstream;
    const char *proxy_listen;
    const char *proxy_tenant;
    const char *proxy_key_header;
    const char *proxy_key_json;
    const char *proxy_ignore;
    const char *proxy_webhooks;
    bool proxy_require_key;
    const char *proxy_actor_header;
    const char *proxy_oidc_issuer;
    const char *proxy_oidc_audience;
    const char *proxy_credential_headers;
    const char *proxy_credential_cookies;
    const char *proxy_trusted_peers;
    bool proxy_allow_anonymous;
    int64_t proxy_ttl_ms; /* 0 for ttl_ms. */
    int64_t proxy_wait_ms;
    int64_t proxy_timeout_ms;
    int64_t proxy_max_call_ms;
    const char *proxy_on_lapse; /* These two are NULL for defaults that proxy/plan.c chooses. */
    const char *proxy_retry_statuses;
    const char *proxy_mcp;
    const char *mcp_pass;
    const char *mcp_ignore;
    int64_t mcp_window_ms;

    const char *data_dir;
    const char *postgres_bin;
    int64_t older_than_ms;
    bool seal_plain;
    const char *tenant;
    const char *actor;
    const char *scope;
    const char *name;
    const char *expires_at;
    const char *methods;
};
