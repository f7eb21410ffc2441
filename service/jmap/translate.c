#include "jmap/translate.h"

struct word {
    const char *code;
    const char *type;
};

static const struct word method_errors[] = {
    {"validation_failed", "invalidArguments"}, {"invalid_idempotency_key", "invalidArguments"},
    {"precondition_failed", "stateMismatch"},  {"cursor_expired", "cannotCalculateChanges"},
    {"unavailable", "serverUnavailable"},      {0},
};

static const struct word set_errors[] = {
    {"validation_failed", "invalidProperties"},
    {"medication_not_found", "invalidProperties"},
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
    {"ids", {"too_long", "requestTooLarge"}},
    {"create", {"too_long", "requestTooLarge"}},
    {"update", {"too_long", "requestTooLarge"}},
    {"destroy", {"too_long", "requestTooLarge"}},
};

/* A code for which the RFC has no word is the type itself. */
static json_t *error_of(const struct word *words, const char *code, const char *message,
                        json_t *details)
{
    while (words->code && strcmp(words->code, code) != 0)
        words++;
    auto_free char *description = outcome_describe(message, details);
    json_t *error = json_pack("{ss ss ss}", "type", words->code ? words->type : code, "description",
                              description, "errorCode", code);
    json_object_update_missing(error, details);
    return error;
}

json_t *translate_error(const struct outcome *outcome)
{
    json_t *error =
        error_of(method_errors, outcome->problem->code, outcome_message(outcome), outcome->details);
    const json_t *issue = json_array_get(json_object_get(outcome->details, "issues"), 0);
    for (size_t i = 0; i < COUNT(issue_errors); i++)
        if (json_text_is(json_object_get(issue, "code"), issue_errors[i].word.code) &&
            bytes_starts_with(json_get_bytes(issue, "path"), issue_errors[i].path))
            json_object_set_new(error, "type", json_string(issue_errors[i].word.type));
    if (outcome->problem == &problem_foreign_actor)
        json_object_set_new(error, "type", json_string("accountNotFound"));
    return error;
}

static json_t *set_error(const json_t *step)
{
    json_t *details = json_object_get(step, "details");
    json_t *error =
        error_of(set_errors, json_get_text(step, "code"), json_get_text(step, "message"), details);
    json_t *existing = json_object_get(json_object_get(details, "record"), "id");
    if (existing)
        json_object_set(error, "existingId", existing);
    if (!json_text_is(json_object_get(error, "type"), "invalidProperties"))
        return error;
    const json_t *issues = json_object_get(details, "issues");
    json_t *properties = issues ? json_array() : json_pack("[s]", "medicationId");
    for (size_t i = 0; i < json_array_size(issues); i++) {
        const char *path = json_get_text(json_array_get(issues, i), "path");
        json_array_append_new(properties, json_stringn(path, strcspn(path, ".")));
    }
    json_object_set_new(error, "properties", properties);
    return error;
}

static json_t *or_null(json_t *collection)
{
    if (json_object_size(collection) || json_array_size(collection))
        return collection;
    json_decref(collection);
    return json_null();
}

static void translate_steps(json_t *response, const json_t *steps, const char *done_name,
                            json_t *done, const char *failed_name)
{
    json_t *failed = json_object();
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const char *key = json_get_text(step, "key");
        const json_t *data = json_object_get(step, "data");
        if (!data) {
            json_object_set_new(failed, key, set_error(step));
        } else if (json_is_array(done)) {
            json_array_append_new(done, json_string(key));
        } else {
            json_t *record = json_copy(json_object_get(data, "record"));
            json_copy_member(record, data, "status");
            json_copy_member(record, data, "warnings");
            json_object_set_new(done, key, record);
        }
    }
    json_object_set_new(response, done_name, or_null(done));
    json_object_set_new(response, failed_name, or_null(failed));
}

json_t *translate_set(const json_t *data, json_t *created_ids)
{
    json_t *response = json_object();
    json_copy_member(response, data, "oldState");
    json_copy_member(response, data, "newState");
    translate_steps(response, json_object_get(data, "create"), "created", json_object(),
                    "notCreated");
    translate_steps(response, json_object_get(data, "update"), "updated", json_object(),
                    "notUpdated");
    translate_steps(response, json_object_get(data, "destroy"), "destroyed", json_array(),
                    "notDestroyed");
    const char *key;
    json_t *record;
    json_object_foreach(json_object_get(response, "created"), key, record)
        json_object_set(created_ids, key, json_object_get(record, "id"));
    return response;
}
