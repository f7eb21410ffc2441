/* Forms as JSON Schema. Each function returns a new reference, and adds the schemas that have a
 * name to `components`, the object of that name in the document. */
#pragma once

#include "base/form.h"

/* A request's schema errs on the strict side: what it calls valid, the server takes. An answer's
 * errs on the other: it fits whatever the server sends. */
enum direction {
    AS_REQUEST,
    AS_ANSWER,
};

json_t *schema_of_form(json_t *components, const struct form *form, enum direction direction);

/* Without its description. */
json_t *schema_of_field(json_t *components, const struct field *field, enum direction direction);

const char *schema_about_field(const struct field *field);

/* Takes the reference to `value`, files it under that section and name, and returns a reference to
 * it. If another value has the name already, it returns `value` itself. */
json_t *component_of(json_t *components, const char *section, const char *name, json_t *value);
