/* Unicode rules for names and identifiers. All text is UTF-8. */
#pragma once

#include "base/buffer.h"

/* Drops white space and zero-width characters from both ends. The set is fixed, whatever the
 * Unicode version, because stored identities depend on it. */
struct bytes text_trim(struct bytes text);

bool text_has_control(struct bytes text);
bool text_is_utf8(struct bytes text);

/* Adds as much of the text as fits in `limit` bytes, as one line: each run of control characters
 * becomes a space. */
void text_add_line(struct buffer *out, struct bytes text, size_t limit);

/* The form in which names are compared: case, spacing and Unicode form are gone. The caller frees
 * it. */
char *text_fold(struct bytes text);
