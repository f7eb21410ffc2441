#include "call/principal.h"

#include "base/instant.h"

#include <strings.h>

static const char *const scope_names[] = {"idempotency", "ingest", "write",   "read",  "tokens",
                                          "account",     "gc",     "metrics", "claims"};

unsigned scope_by_name(struct bytes name)
{
    for (size_t i = 0; i < COUNT(scope_names); i++)
        if (bytes_equal(name, bytes_from(scope_names[i])))
            return 1U << i;
    return 0;
}

const char *scope_name(enum scope scope)
{
    return scope_names[ffs((int)scope) - 1];
}

unsigned scopes_read(const char *list)
{
    unsigned scopes = 0;
    while (*(list += strspn(list, ", "))) {
        size_t size = strcspn(list, ", ");
        unsigned scope = scope_by_name((struct bytes){list, size});
        if (!scope)
            return 0;
        scopes |= scope;
        list += size;
    }
    return scopes;
}

void scopes_write(struct buffer *out, unsigned scopes)
{
    const char *separator = "";
    for (size_t i = 0; i < COUNT(scope_names); i++) {
        if (scopes & 1U << i) {
            buffer_format(out, "%s%s", separator, scope_names[i]);
            separator = ",";
        }
    }
}

unsigned scopes_with_implied(unsigned scopes)
{
    return scopes | (scopes & SCOPE_WRITE ? SCOPE_INGEST : 0);
}

bool principal_allows(const struct principal *principal, unsigned scopes)
{
    return (scopes_with_implied(principal->scopes) & scopes) == scopes;
}

const char *principal_next_method(const struct principal *principal, const char *previous)
{
    const char *next = previous ? previous + strlen(previous) + 1 : principal->methods;
    return next < principal->methods + principal->methods_size ? next : NULL;
}

static bool lists_method(const struct principal *principal, struct bytes claim_method)
{
    for (const char *each = NULL; (each = principal_next_method(principal, each));)
        if (bytes_equal(bytes_from(each), claim_method))
            return true;
    return false;
}

bool principal_may_use(const struct principal *principal, struct bytes claim_method)
{
    return !principal_limits_methods(principal) || lists_method(principal, claim_method);
}

bool principal_add_method(struct principal *principal, struct bytes claim_method)
{
    if (lists_method(principal, claim_method))
        return true;
    if (claim_method.size >= sizeof principal->methods - principal->methods_size)
        return false;
    memcpy(principal->methods + principal->methods_size, claim_method.data, claim_method.size);
    principal->methods_size += claim_method.size;
    principal->methods[principal->methods_size++] = '\0';
    return true;
}

bool principal_has_expired(const struct principal *principal)
{
    return principal->expires_at && instant_now() >= principal->expires_at;
}

struct bytes principal_bytes(const struct principal *principal)
{
    return (struct bytes){(const char *)principal,
                          offsetof(struct principal, methods) + principal->methods_size};
}

static bool covers_methods(const struct principal *principal, const struct principal *other)
{
    for (const char *each = NULL; (each = principal_next_method(other, each));)
        if (!principal_may_use(principal, bytes_from(each)))
            return false;
    return principal_limits_methods(other) || !principal_limits_methods(principal);
}

static bool covers_life(const struct principal *principal, const struct principal *other)
{
    return !principal->expires_at || principal->stands_in ||
           (other->expires_at && !other->stands_in && other->expires_at <= principal->expires_at);
}

bool principal_covers(const struct principal *principal, const struct principal *other)
{
    return !strcmp(principal->tenant, other->tenant) &&
           principal_allows(principal, other->scopes) &&
           (!*principal->actor || !strcmp(principal->actor, other->actor)) &&
           covers_life(principal, other) && covers_methods(principal, other);
}
