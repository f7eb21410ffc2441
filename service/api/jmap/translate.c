#include "api/jmap/translate.h"

#include "api/jmap/jmap.h"
#include "api/jmap/read.h"
#include "claims/calls.h"

struct word {
    const char *code;
    const char *type;
};

static const struct word method_errors[] = {
    {"validation_failed", "invalidArguments"},
    {"invalid_idempotency_key", "invalidArguments"},
    {"precondition_failed", "stateMismatch"},
    {"cursor_expired", "cannotCalculateChanges"},
    {"unavailable", JMAP_UNAVAILABLE},
    {"not_found", "notFound"},
    {0},
};

static const struct word set_errors[] = {
    {"identity_conflict", "alreadyExists"},
    {"deleted", "notFound"},
    {"not_found", "notFound"},
    {0},
};

/* Issues for which the RFC has an error of its own. */
static const struct {
    const char *path;
    struct word word;
} issue_errors[] = {
    {"sort", {"unsupported_sort", "unsupportedSort"}},
    {"anchor", {"anchor_not_found", "anchorNotFound"}},
    {"filter.", {"unknown_field", "unsupportedFilter"}},
    {"ids", {"too_long", JMAP_TOO_LARGE}},
    {"create", {"too_long", JMAP_TOO_LARGE}},
    {"update", {"too_long", JMAP_TOO_LARGE}},
    {"destroy", {"too_long", JMAP_TOO_LARGE}},
};

/* A code for which the RFC has no word is the type itself. */
static const char *word_for(const struct word *words, const char *code)
{
    while (words->code && strcmp(words->code, code) != 0)
        words++;
    return words->code ? words->type : code;
}

static json_t *error_of(const char *type, const char *code, const char *message, json_t *details)
{
    auto_free char *description = outcome_describe(message, details);
    json_t *error =
        json_pack("{ss ss ss}", "type", type, "description", description, "errorCode", code);
    json_object_update_missing(error, details);
    return error;
}

static const char *forbidden_type(const struct call *call)
{
    const struct principal *principal = &call->exchange->principal;
    const struct method *method = call->method;
    if (call->outcome.problem == &problem_foreign_actor ||
        (*principal->actor && strcmp(principal->actor, call->actor) != 0))
        return "accountNotFound";
    bool modifies =
        method->write || (method->start && method->op != OP_GET && method->op != OP_INSPECT);
    return modifies && jmap_is_read_only(principal) ? "accountReadOnly" : "forbidden";
}

const char *translate_error_type(const struct call *call)
{
    const struct outcome *outcome = &call->outcome;
    if (outcome->problem == &problem_forbidden || outcome->problem == &problem_foreign_actor)
        return forbidden_type(call);
    const json_t *issue = json_array_get(json_object_get(outcome->details, "issues"), 0);
    for (size_t i = 0; i < COUNT(issue_errors); i++)
        if (json_text_is(json_object_get(issue, "code"), issue_errors[i].word.code) &&
            bytes_starts_with(json_get_bytes(issue, "path"), issue_errors[i].path))
            return issue_errors[i].word.type;
    return word_for(method_errors, outcome->problem->code);
}

/* A UTCDate leaves out a fraction of zero (RFC 8620, 1.4). */
static void shorten_date(json_t *object, const char *name)
{
    const char *text = json_get_text(object, name);
    const char *fraction = text ? strstr(text, ".000Z") : NULL;
    if (fraction)
        json_object_set_new(object, name, json_sprintf("%.*sZ", (int)(fraction - text), text));
}

/* Dates are told by their property, never by their looks: a note may look like one. */
static json_t *shorten_dates(const struct kind *kind, json_t *record)
{
    const char *name;
    json_t *value;
    json_object_foreach(record, name, value)
        if (jmap_is_date(kind, name))
            shorten_date(record, name);
    return record;
}

/* Paths into metadata have been applied, so one of several parts that is left leads nowhere. */
static bool is_invalid_patch(const json_t *issues)
{
    for (size_t i = 0; i < json_array_size(issues); i++) {
        const json_t *issue = json_array_get(issues, i);
        const char *path = json_get_text(issue, "path");
        if (!json_text_is(json_object_get(issue, "code"), "unknown_field")) {
            if (!*path)
                return true; /* The patch is no object. */
            continue;
        }
        auto_free char *pointer = memory_format("/%s", path);
        struct bytes rest = bytes_from(pointer);
        auto_buffer first = {0};
        if (!json_pointer_next(&rest, &first) || rest.size)
            return true;
    }
    return false;
}

static void append_once(json_t *list, json_t *item)
{
    json_auto_t *owned = item;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), owned))
            return;
    json_array_append(list, owned);
}

static json_t *invalid_properties(const struct kind *kind, const json_t *issues)
{
    json_t *properties = issues ? json_array() : json_pack("[s]", kind_parent_field(kind));
    for (size_t i = 0; i < json_array_size(issues); i++) {
        const char *path = json_get_text(json_array_get(issues, i), "path");
        append_once(properties, json_stringn(path, strcspn(path, ".")));
    }
    return properties;
}

static json_t *set_error(const struct kind *kind, const json_t *step, bool is_update)
{
    const char *code = json_get_text(step, "code");
    json_t *details = json_object_get(step, "details");
    const json_t *issues = json_object_get(details, "issues");
    bool lacks_parent = kind->parent && !strcmp(code, kind->parent->reference->not_found->code);
    const char *type = issues || lacks_parent ? "invalidProperties" : word_for(set_errors, code);
    if (is_update && is_invalid_patch(issues))
        type = "invalidPatch";
    json_t *record = shorten_dates(kind, json_object_get(details, "record"));
    json_t *error = error_of(type, code, json_get_text(step, "message"), details);
    if (!strcmp(type, "alreadyExists"))
        json_object_set(error, "existingId", json_object_get(record, "id"));
    if (!strcmp(type, "invalidProperties"))
        json_object_set_new(error, "properties", invalid_properties(kind, issues));
    return error;
}

static json_t *or_null(json_t *collection)
{
    if (json_object_size(collection) || json_array_size(collection))
        return collection;
    json_decref(collection);
    return json_null();
}

/* The RFC lists only the ids of what was destroyed. */
static void add_destroy_warnings(json_t *response, const char *id, json_t *warnings)
{
    if (!warnings)
        return;
    json_object_update_missing_new(response, json_pack("{s{}}", "destroyWarnings"));
    json_object_set(json_object_get(response, "destroyWarnings"), id, warnings);
}

static void translate_steps(const struct call *call, json_t *response, const char *step_name,
                            const char *done_name, const char *failed_name)
{
    const struct kind *kind = call->method->kind;
    const json_t *steps = json_object_get(call->outcome.data, step_name);
    json_t *done = strcmp(step_name, "destroy") ? json_object() : json_array();
    json_t *failed = json_object();
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const char *key = json_get_text(step, "key");
        const json_t *data = json_object_get(step, "data");
        if (!data) {
            json_object_set_new(failed, key, set_error(kind, step, !strcmp(step_name, "update")));
        } else if (json_is_array(done)) {
            append_once(done, json_string(key));
            add_destroy_warnings(response, key, json_object_get(data, "warnings"));
        } else {
            json_t *record = shorten_dates(kind, json_copy(json_object_get(data, "record")));
            json_copy_member(record, data, "status");
            json_copy_member(record, data, "warnings");
            json_object_set_new(done, key, record);
        }
    }
    json_object_set_new(response, done_name, or_null(done));
    json_object_set_new(response, failed_name, or_null(failed));
}

static json_t *translate_set(const struct call *call)
{
    json_t *response = json_object();
    json_copy_member(response, call->outcome.data, "oldState");
    json_copy_member(response, call->outcome.data, "newState");
    translate_steps(call, response, "create", "created", "notCreated");
    translate_steps(call, response, "update", "updated", "notUpdated");
    translate_steps(call, response, "destroy", "destroyed", "notDestroyed");
    return response;
}

static json_t *translate_read(const struct call *call)
{
    size_t index;
    json_t *record;
    json_array_foreach(json_object_get(call->outcome.data, "list"), index, record)
        shorten_dates(call->method->kind, record);
    json_t *version;
    json_array_foreach(json_object_get(call->outcome.data, "versions"), index, version) {
        shorten_date(version, "at");
        shorten_dates(call->method->kind, json_object_get(version, "record"));
    }
    return json_incref(call->outcome.data);
}

static json_t *translate_claim(json_t *data)
{
    if (json_is_null(data))
        return json_pack("{ss}", "state", "absent");
    json_t *entry = claims_as_object(data);
    shorten_date(entry, "firstAt");
    shorten_date(entry, "expiresAt");
    shorten_date(entry, "leaseExpiresAt");
    shorten_date(entry, "claimedAt");
    shorten_date(json_object_get(entry, "resolution"), "at");
    return entry;
}

json_t *translate_outcome(const struct call *call)
{
    const struct outcome *outcome = &call->outcome;
    shorten_date(outcome->details, "lapsedAt");
    if (outcome->problem)
        return error_of(translate_error_type(call), outcome->problem->code,
                        outcome_message(outcome), outcome->details);
    if (call->method->write)
        return translate_set(call);
    return call->method->read ? translate_read(call) : translate_claim(outcome->data);
}
