#include "access/forms.h"

#include "call/principal.h"

enum {
    SCOPES_LIMIT = 64,
    ACCOUNT_CURSOR_LIMIT = 12000,
    WAIT_LIMIT_MS = 30000,
};

unsigned token_scopes_of(const json_t *names)
{
    unsigned scopes = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        unsigned scope = scope_by_name(json_text(json_array_get(names, i)));
        if (!scope)
            return 0;
        scopes |= scope;
    }
    return scopes;
}

json_t *token_scopes_describe(unsigned scopes)
{
    json_t *names = json_array();
    for (unsigned scope = 1; scope & SCOPE_ALL; scope <<= 1)
        if (scopes & scope)
            json_array_append_new(names, json_string(scope_name(scope)));
    return names;
}

static void check_scopes(json_t *args, struct issues *issues)
{
    const json_t *names = json_object_get(args, "scopes");
    if (!json_is_array(names) || token_scopes_of(names))
        return;
    auto_buffer known = {0};
    scopes_write(&known, SCOPE_ALL);
    issues_add(issues, "scopes", "invalid_choice", "Must name one or more of: %s.", known.data);
}

static void check_methods(json_t *args, struct issues *issues)
{
    const json_t *methods = json_object_get(args, "methods");
    size_t count = json_array_size(methods);
    if (json_is_array(methods) && !count)
        issues_add(issues, "methods", "too_short", "Must name a method, or be left out.");
    size_t bytes = 0;
    for (size_t i = 0; count <= TOKEN_METHODS_LIMIT && i < count; i++) {
        struct bytes method = json_text(json_array_get(methods, i));
        auto_free char *path = memory_format("methods.%zu", i);
        const struct field field = {path, &field_key, .max = IDENTIFIER_LIMIT};
        if (method.data && field_accepts(&field, method, issues))
            bytes += method.size;
    }
    if (bytes > TOKEN_METHODS_BYTES)
        issues_add(issues, "methods", "too_long", "Must have at most %d bytes together.",
                   TOKEN_METHODS_BYTES);
}

static void describe_scope(json_t *schema)
{
    json_object_set_new(schema, "enum", token_scopes_describe(SCOPE_ALL));
}

static const struct field_type field_scope = {"string", .describe = describe_scope};

static const struct field token_fields[] = {
    {"actorId", &field_key, .max = ACTOR_LIMIT,
     .about = "Defaults to the caller's own, if it has one.", .example = "'alice'"},
    {"scopes", &field_texts, .required = true, .max = SCOPES_LIMIT, .described_as = &field_scope,
     .keywords = "{'minItems':1}", .example = "['ingest']"},
    {0},
};

/* `max` counts the elements, so the limit on each is spelt out. */
#define METHOD_SCHEMA                                          \
    "'items':{'allOf':[{'$ref':'#/components/schemas/Label'}," \
    "{'$ref':'#/components/schemas/Within255Bytes'}]}"

static const struct field terms_fields[] = {
    {"name", &field_key, .max = TOKEN_NAME_LIMIT, .about = "For people. It need not be unique.",
     .example = "'checkout'"},
    {"expiresAt", &field_instant, .example = "'2099-01-01T00:00:00.000Z'",
     .about = "Must be in the future. Defaults to the caller's own, if it has one."},
    {"methods", &field_texts, .max = TOKEN_METHODS_LIMIT, .described_as = &field_key,
     .about =
         "The only claim methods that it may use, in at most 4,000 bytes together. Defaults to "
         "the caller's own, if it has any.",
     .keywords = "{'minItems':1," METHOD_SCHEMA "}", .example = "['charge']"},
    {0},
};

static const struct field paging_fields[] = {
    {"limit", &field_integer, .min = 1, .max = TOKENS_PAGE_LIMIT, .about = "At most this many.",
     .fallback = "1000"},
    {"cursor", &field_text, .max = IDENTIFIER_LIMIT, .about = "The cursor of the page before."},
    {0},
};

const struct form token_form = {{token_fields, terms_fields}, {check_scopes, check_methods}};
const struct form token_terms_form = {{terms_fields}, {check_methods}};
const struct form token_list_form = {{paging_fields}};

const struct form grant_form = {
    {FIELDS({"subject", &field_key, .required = true, .max = ACTOR_LIMIT, .example = "'carol'",
             .about = "The carer, as the issuer names them in `sub`."},
            {"scopes", &field_texts, .required = true, .max = SCOPES_LIMIT, .example = "['read']",
             .keywords = "{'minItems':1,'items':{'enum':['read','write','ingest']}}"},
            {"expiresAt", &field_instant, .example = "'2099-01-01T00:00:00.000Z'",
             .about = "Must be in the future. By default it lasts until it is revoked."})}};

const struct form account_list_form = {{FIELDS(
    {"limit", &field_integer, .min = 1, .max = BATCH_LIMIT, .fallback = "100",
     .about = "At most this many, besides a subject's own."},
    {"cursor", &field_text, .max = ACCOUNT_CURSOR_LIMIT, .about = "The cursor of the page before."},
    {"since", &field_text, .max = ACCOUNT_CURSOR_LIMIT,
     .about = "Only accounts that have changed since the list that gave this, or since `now`."},
    {"waitMs", &field_integer, .max = WAIT_LIMIT_MS, .fallback = "0",
     .about = "With since: how long to wait if none has changed yet."})}};
