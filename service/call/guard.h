/* The identity guard: the one classifier that says whether a text can be an identity.
 *
 * Replay keys stay outside it, unless a call asks. A replay key is meant to be new for each piece
 * of work and to be forgotten after its window, so a value that lasts only as long as one process,
 * such as an address, can be a correct one. An identity must name the same record for as long as
 * the account lives.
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

/* The shape that an issue reports, or SHAPE_STABLE if the guard did not raise it. */
enum shape guard_issue_shape(const json_t *issue);

/* The type of every field that holds an identity or refers to one. Takes a string or an integer,
 * and leaves trimmed text. */
extern const struct field_type field_identity;

/* Only for describing: the name of a shape that is refused. */
extern const struct field_type field_shape;
