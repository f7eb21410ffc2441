/* The answer of an import, for a person. Text from the server is made safe for a terminal. */
#pragma once

#include "base/json.h"

/* Each row that did not land, with its line and cause; then the warnings and the counts. */
void import_view_print(const json_t *data);
void import_view_print_json(const json_t *data);

/* Whether a row was refused or is in conflict. One that is known, deleted here, or of another sort
 * than what was asked for, is not. */
bool import_view_needs_attention(const json_t *data);
