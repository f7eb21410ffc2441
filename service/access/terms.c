#include "access/terms.h"

#include "base/instant.h"

#include <stdio.h>

json_t *terms_describe(const struct principal *token)
{
    json_t *methods = principal_limits_methods(token) ? json_array() : NULL;
    for (const char *each = NULL; (each = principal_next_method(token, each));)
        json_array_append_new(methods, json_string(each));
    return json_pack("{ss* so* so*}", "name", *token->name ? token->name : NULL, "expiresAt",
                     token->expires_at ? json_instant(token->expires_at) : NULL, "methods",
                     methods);
}

bool terms_adopt(struct principal *token, const json_t *terms)
{
    const char *name = json_get_text(terms, "name");
    if (name)
        snprintf(token->name, sizeof token->name, "%s", name);
    token->expires_at = json_get_instant(terms, "expiresAt", token->expires_at);
    const json_t *methods = json_object_get(terms, "methods");
    if (json_array_size(methods))
        token->methods_size = 0;
    for (size_t i = 0; i < json_array_size(methods); i++)
        if (!principal_add_method(token, json_text(json_array_get(methods, i))))
            return false;
    return true;
}

bool terms_check_expiry(const json_t *terms, struct issues *issues)
{
    if (json_get_instant(terms, "expiresAt", INSTANT_MAX) > instant_now())
        return true;
    issues_add(issues, "expiresAt", "out_of_range", "Must be in the future.");
    return false;
}
