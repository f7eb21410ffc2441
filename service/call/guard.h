/* The identity guard: the one classifier that says whether a text can be an identity.
 *
 * An identity must name the same record for as long as the account lives. A claim's key meets the
 * same rules, unless its call opts out, and one more.
 *
 * docs/identities.md publishes these rules. Tightening one would strand ids that are stored. */
#pragma once

#include "base/form.h"

/* In the order of their names, which is the order that the log shows. */
enum shape {
    SHAPE_BLANK,
    SHAPE_LOSSY_NUMBER,
    SHAPE_OBJECT_DESCRIPTION,
    SHAPE_PLACEHOLDER,
    SHAPE_POINTER_ADDRESS,
    SHAPE_STABLE, /* Accepted. Also the number of shapes that are refused. */
};

enum shape guard_classify(struct bytes text);
const char *shape_name(enum shape shape);

/* False, after adding an issue for the field `name`, if the guard refuses the text. */
bool guard_check(struct bytes text, const char *name, struct issues *issues);

/* The same two for a claim's key, which must also be no missing value joined to a prefix. */
enum shape guard_classify_key(struct bytes text);
bool guard_check_key(struct bytes text, const char *name, struct issues *issues);

/* That rule, for the API description. */
#define GUARD_JOINED_PATTERN "[-_:/.](undefined|null|None|NaN)$|\\\\[object Object\\\\]"

/* The shape that an issue reports, or SHAPE_STABLE if the guard did not raise it. */
enum shape guard_issue_shape(const json_t *issue);

/* The type of every field that holds an identity or refers to one. Takes a string or an integer,
 * and leaves trimmed text. */
extern const struct field_type field_identity;

/* Only for describing: the name of a shape that is refused. */
extern const struct field_type field_shape;
