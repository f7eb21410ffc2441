#include "api/jmap/answers.h"

#include "records/answers.h"

#define IDS &field_texts, .required = true, .described_as = &field_id
#define STEPS &field_entries, .required = true, .form = &step, .without_read = true

static const struct field get_fields[] = {
    {"state", &field_text, .required = true},
    {"list", &field_entries, .required = true, .form = &answers_record},
    {"notFound", &field_texts, .required = true},
    {"deletedNames", &field_map},
    {0},
};

/* A create has all of a write's `data`, an update only its record, and a destroy any warnings. */
static const struct field step_fields[] = {
    {"key", &field_text, .required = true, .without_read = true},
    {"data", &field_object, .form = &answers_write, .without_read = true},
    {"code", &field_text, .without_read = true},
    {"message", &field_text, .without_read = true},
    {"details", &field_object, .form = &answers_details, .without_read = true},
    {0},
};

static const struct form step = {{step_fields}};

static const struct field set_fields[] = {
    {"oldState", &field_text, .required = true, .without_read = true},
    {"newState", &field_text, .required = true, .without_read = true},
    {"create", STEPS},
    {"update", STEPS},
    {"destroy", STEPS},
    {0},
};

static const struct field changes_fields[] = {
    {"oldState", &field_text, .required = true},
    {"newState", &field_text, .required = true},
    {"hasMoreChanges", &field_boolean, .required = true},
    {"created", IDS},
    {"updated", IDS},
    {"destroyed", IDS},
    {0},
};

static const struct field query_fields[] = {
    {"queryState", &field_text, .required = true},
    {"canCalculateChanges", &field_boolean, .required = true},
    {"position", &field_integer, .required = true},
    {"ids", IDS},
    {"total", &field_integer},
    {"limit", &field_integer},
    {0},
};

#define ANSWER_OF(fields)                              \
    {                                                  \
        {200, .form = &(const struct form){{fields}}}, \
        {                                              \
            0                                          \
        }                                              \
    }

const struct answer_form jmap_get_answers[] = ANSWER_OF(get_fields);
const struct answer_form jmap_set_answers[] = ANSWER_OF(set_fields);
const struct answer_form jmap_changes_answers[] = ANSWER_OF(changes_fields);
const struct answer_form jmap_query_answers[] = ANSWER_OF(query_fields);
const struct answer_form jmap_history_answers[] = {{200, .form = &answers_history}, {0}};
