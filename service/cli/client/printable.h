/* Text from elsewhere, made safe to show on a terminal. */
#pragma once

#include "base/json.h"

/* Adds the text with JSON's escapes in place of all that a terminal would obey or hide: controls,
 * line separators and format characters, such as those that turn the direction of writing. A byte
 * that is no UTF-8 becomes \xNN, and a backslash is doubled, so two texts never look alike. */
void printable_text(struct buffer *out, struct bytes text);

/* Adds the value as one line of JSON, with the same characters escaped. Numbers in verbatim values
 * keep their digits. */
void printable_json(struct buffer *out, const json_t *value);

/* The columns that a terminal gives to what printable_text made. */
size_t printable_width(struct bytes text);
