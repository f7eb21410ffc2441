/* A first pass over a file, which settles all that must hold for the whole of it: the layout, the
 * separator, the order of day and month, the decimal mark, and whether a time zone is needed. */
#pragma once

#include "import/layout.h"

/* `parameters` are the request's: format, dateOrder, timeZone. The table borrows the text. False,
 * with issues, if the file cannot be read without guessing. */
bool survey_file(struct bytes text, const json_t *parameters, struct table *out,
                 struct issues *issues);
