#include "access/jwt.h"

#include "base/encoding.h"
#include "base/instant.h"

#include <jose/jws.h>
#include <stdio.h>
#include <strings.h>

enum {
    TOKEN_LIMIT = 16 << 10,
    LEEWAY_MS = 60000, /* For an issuer whose clock is ahead. */
};

#define REFUSAL(message)                    \
    {                                       \
        "unauthorized", 401, false, message \
    }

const struct problem jwt_pending = {"unavailable", 503, true, "The token's key is not known yet."};

static const struct problem malformed = REFUSAL("This token is no signed JWT of up to 16 kB.");
static const struct problem odd_algorithm =
    REFUSAL("This token's algorithm is none of RS256, PS256, ES256 and their longer forms.");
static const struct problem forged = REFUSAL("No key of the issuer has signed this token.");
static const struct problem other_issuer = REFUSAL("This token is from another issuer.");
static const struct problem other_audience = REFUSAL("This token is for another audience.");
static const struct problem other_use =
    REFUSAL("This is no access token: it has neither the type at+jwt nor a scope.");
static const struct problem expired = REFUSAL("This token has expired, or names no expiry.");
static const struct problem early = REFUSAL("This token is not valid yet.");
static const struct problem no_subject =
    REFUSAL("This token's subject is not one line of 1 to 190 bytes.");
static const struct problem issuer_down = {
    "unavailable", 503, true, "This token's key is not known, and its issuer does not answer."};

bool jwt_is_one(struct bytes token)
{
    return token.size && memchr(token.data, '.', token.size);
}

/* In the flattened form of RFC 7515, 7.2.2. NULL unless it has three parts. */
static json_t *split(struct bytes token)
{
    const char *first = memchr(token.data, '.', token.size);
    const char *last = memrchr(token.data, '.', token.size);
    if (first == last || token.size > TOKEN_LIMIT)
        return NULL;
    return json_pack("{ss% ss% ss%}", "protected", token.data, (size_t)(first - token.data),
                     "payload", first + 1, (size_t)(last - first - 1), "signature", last + 1,
                     token.size - (size_t)(last + 1 - token.data));
}

static json_t *read_part(const json_t *parts, const char *name)
{
    auto_buffer text = {0};
    return parts && base64url_decode(&text, json_get_bytes(parts, name)) && text.size
               ? json_read(buffer_bytes(&text), NULL, NULL)
               : NULL;
}

/* NULL for any but the asymmetric algorithms. */
static const char *key_type_of(const json_t *header)
{
    static const char *const names[] = {"RS256", "RS384", "RS512", "PS256", "PS384",
                                        "PS512", "ES256", "ES384", "ES512"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (json_text_is(json_object_get(header, "alg"), names[i]))
            return *names[i] == 'E' ? "EC" : "RSA";
    return NULL;
}

static bool is_audience(struct bytes text, const char *audiences)
{
    for (const char *at = audiences; *at; at += *at == ',') {
        struct bytes own = {at, strcspn(at, ",")};
        at += own.size;
        if (!own.size)
            continue;
        auto_free char *mcp = memory_format("%.*s/mcp", (int)own.size - (at[-1] == '/'), own.data);
        if (bytes_equal(text, own) || (strstr(mcp, "://") && bytes_equal(text, bytes_from(mcp))))
            return true;
    }
    return false;
}

static bool has_audience(const json_t *claims, const char *audiences)
{
    const json_t *given = json_object_get(claims, "aud");
    for (size_t i = 0; i < json_array_size(given); i++)
        if (is_audience(json_text(json_array_get(given, i)), audiences))
            return true;
    return is_audience(json_text(given), audiences);
}

/* Most issuers do not set the type of RFC 9068. Their ID tokens differ in having no scope. */
static bool is_access_token(const json_t *header, const json_t *claims)
{
    const char *type = json_get_text(header, "typ");
    if (type && (!strcasecmp(type, "at+jwt") || !strcasecmp(type, "application/at+jwt")))
        return true;
    return (!type || !strcasecmp(type, "JWT")) && !json_has(claims, "at_hash") &&
           (json_has(claims, "scope") || json_has(claims, "scp"));
}

/* 0 if it is absent or no number. */
static int64_t time_of(const json_t *claims, const char *name)
{
    double ms = json_number_value(json_object_get(claims, name)) * 1000;
    if (ms <= 0)
        return 0;
    return ms < (double)INSTANT_MAX ? (int64_t)ms : INSTANT_MAX;
}

static const struct problem *read_claims(const json_t *claims, struct jwt *out)
{
    static const struct field subject = {"sub", &field_key, .max = ACTOR_LIMIT};
    struct bytes named = json_get_bytes(claims, "sub");
    auto_issues issues = {0};
    int64_t now = instant_now();
    *out = (struct jwt){.issued_at = time_of(claims, "iat"), .expires_at = time_of(claims, "exp")};
    if (out->expires_at <= now)
        return &expired;
    if (out->issued_at > now + LEEWAY_MS || time_of(claims, "nbf") > now + LEEWAY_MS)
        return &early;
    if (!named.size || !field_accepts(&subject, named, &issues))
        return &no_subject;
    snprintf(out->subject, sizeof out->subject, "%s", named.data);
    return NULL;
}

static void ignore_error(void *context, const char *file, int line, uint64_t error,
                         const char *format, va_list arguments)
{
    (void)context, (void)file, (void)line, (void)error, (void)format, (void)arguments;
}

/* RFC 8725, 3.1. libjose 11 lets some algorithms through that are not the key's own. */
static bool suits(const json_t *key, const json_t *header)
{
    const json_t *own = json_object_get(key, "alg");
    return json_text_is(json_object_get(key, "kty"), key_type_of(header)) &&
           (!own || json_equal(own, json_object_get(header, "alg")));
}

/* `jwt_pending` if newer keys might have signed it. */
static const struct problem *check_signature(struct issuer *issuer, struct bytes token)
{
    json_auto_t *parts = split(token);
    json_auto_t *header = read_part(parts, "protected");
    json_auto_t *keys = issuer_keys(issuer);
    jose_cfg_auto_t *quiet = jose_cfg();
    memory_require(quiet != NULL);
    jose_cfg_set_err_func(quiet, ignore_error, NULL);
    const json_t *id = json_object_get(header, "kid");
    bool is_known = false;
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *key = json_array_get(keys, i);
        if (id && !json_equal(id, json_object_get(key, "kid")))
            continue;
        is_known = id != NULL;
        if (suits(key, header) && jose_jws_ver(quiet, parts, NULL, key, false))
            return NULL;
    }
    return is_known ? &forged : &jwt_pending;
}

const struct problem *jwt_read_unverified(const char *issuer, const char *audiences,
                                          struct bytes token, struct jwt *out)
{
    json_auto_t *parts = jwt_is_one(token) ? split(token) : NULL;
    json_auto_t *header = read_part(parts, "protected");
    json_auto_t *claims = read_part(parts, "payload");
    if (!json_is_object(header) || !json_is_object(claims) || json_has(header, "crit"))
        return &malformed;
    if (!key_type_of(header))
        return &odd_algorithm;
    if (!json_text_is(json_object_get(claims, "iss"), issuer))
        return &other_issuer;
    if (!has_audience(claims, audiences))
        return &other_audience;
    if (!is_access_token(header, claims))
        return &other_use;
    return read_claims(claims, out);
}

const struct problem *jwt_verify(struct issuer *issuer, const char *audiences, struct bytes token,
                                 int64_t since, struct jwt *out)
{
    const struct problem *problem = jwt_read_unverified(issuer_url(issuer), audiences, token, out);
    if (problem || (problem = check_signature(issuer, token)) != &jwt_pending)
        return problem;
    enum issuer_news news = issuer_refresh(issuer, since);
    if (news != ISSUER_ANSWERED)
        return news == ISSUER_DOWN ? &issuer_down : &jwt_pending;
    /* The fetch may have ended between the two calls. */
    return check_signature(issuer, token) ? &forged : NULL;
}
