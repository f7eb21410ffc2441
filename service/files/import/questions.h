/* The parameters of an import, and the issues that ask for one. */
#pragma once

#include "base/form.h"

extern const struct form import_form;

/* Adds to an issue what a program needs to put it to a person: the line, unless it is 0, and the
 * choices of the parameter that is its path. */
void question_complete(json_t *issue, int64_t line);
