/* Examples, put together from those of the fields. */
#pragma once

#include "base/form.h"

/* An object with each field that has an example or is required, and then the `changes`, which may
 * be NULL. Among variants it takes `preferred`, or else the first. NULL if a required field has no
 * example, and its type none either. */
json_t *example_of_form(const struct form *form, const struct form *preferred, const char *changes);
