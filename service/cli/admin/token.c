#include "cli/commands.h"

#include "access/forms.h"
#include "access/terms.h"
#include "access/token.h"
#include "base/instant.h"
#include "base/text.h"

#include <stdio.h>

static char *copy_name(const char *flag, const char *name, char out[ACTOR_LIMIT + 1])
{
    auto_issues issues = {0};
    if (name && !field_accepts(&(struct field){flag, &field_key, .max = ACTOR_LIMIT},
                               bytes_from(name), &issues))
        return memory_format("%s: %s", flag,
                             json_get_text(json_array_get(issues.list, 0), "message"));
    snprintf(out, ACTOR_LIMIT + 1, "%s", name ? name : "");
    return NULL;
}

/* False stands for what is not UTF-8, so that the form refuses it. NULL for a flag not given. */
static json_t *text_of(struct bytes text)
{
    if (!text.data)
        return NULL;
    return text_is_utf8(text) ? json_from_bytes(text) : json_false();
}

static json_t *split_methods(const char *list)
{
    json_t *methods = list ? json_array() : NULL;
    while (list) {
        size_t size = strcspn(list, ",");
        json_array_append_new(methods, text_of(text_trim((struct bytes){list, size})));
        list = list[size] ? list + size + 1 : NULL;
    }
    return methods;
}

static char *read_terms(const struct settings *settings, struct principal *principal)
{
    json_auto_t *terms = json_pack("{so* so* so*}", "name", text_of(bytes_from(settings->name)),
                                   "expiresAt", text_of(bytes_from(settings->expires_at)),
                                   "methods", split_methods(settings->methods));
    auto_issues issues = {0};
    if (form_check(&token_terms_form, terms, &issues) && terms_check_expiry(terms, &issues)) {
        terms_adopt(principal, terms);
        return NULL;
    }
    const json_t *issue = json_array_get(issues.list, 0);
    const char *path = json_get_text(issue, "path");
    const char *flag = strcmp(path, "expiresAt") ? path : "expires-at";
    return memory_format("--%.*s: %s", (int)strcspn(flag, "."), flag,
                         json_get_text(issue, "message"));
}

char *command_token_create(struct settings *settings, const char *argument)
{
    (void)argument;
    struct principal principal = {.scopes = settings->scope ? scopes_read(settings->scope) : 0};
    if (!settings->tenant || !principal.scopes) {
        auto_buffer known = {0};
        scopes_write(&known, SCOPE_ALL);
        return memory_format("give --tenant, and --scope with any of %s", known.data);
    }
    auto_storage storage = {0};
    char *error = copy_name("--tenant", settings->tenant, principal.tenant);
    if (error || (error = copy_name("--actor", settings->actor, principal.actor)) ||
        (error = read_terms(settings, &principal)) || (error = storage_unlock(&storage, settings)))
        return error;
    auto_buffer token = {0};
    if (token_create(storage.db, storage.vault, &principal, &token))
        puts(token.data);
    return storage_failure(&storage);
}

static void print_token(const struct principal *token, void *context)
{
    const struct settings *settings = context;
    if (settings->tenant && strcmp(settings->tenant, token->tenant) != 0)
        return;
    auto_buffer scopes = {0};
    scopes_write(&scopes, token->scopes);
    printf("%s\t%s\t%s\t%s\t%s\t", token->token_id, token->tenant,
           *token->actor ? token->actor : "-", scopes.data, instant_format(token->created_at).text);
    struct instant_text expiry = instant_format(token->expires_at);
    printf("%s\t%s\t", *token->name ? token->name : "-", token->expires_at ? expiry.text : "-");
    for (const char *each = NULL; (each = principal_next_method(token, each));)
        printf("%s%s", each == token->methods ? "" : ",", each);
    puts(principal_limits_methods(token) ? "" : "-");
}

char *command_token_list(struct settings *settings, const char *argument)
{
    (void)argument;
    auto_storage storage = {0};
    char *error = storage_unlock(&storage, settings);
    if (error)
        return error;
    error = token_list(storage.db, storage.vault, print_token, settings);
    return error ? error : storage_failure(&storage);
}

char *command_token_revoke(struct settings *settings, const char *id)
{
    auto_storage storage = {0};
    char *error = storage_open(&storage, settings);
    if (error || token_revoke(storage.db, id) || (error = storage_failure(&storage)))
        return error;
    return memory_format("there is no token with that id; `semel token list` shows them");
}
