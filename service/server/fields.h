/* The syntax of header fields (RFC 9110, 5), for the server and its handlers. */
#pragma once

#include "base/buffer.h"

bool header_is_token(struct bytes text);
struct bytes header_trim(struct bytes text);
bool header_is(struct bytes name, const char *wanted); /* In any case. */

/* Takes the next item, trimmed, off a list with commas. The list may be NULL. */
bool header_next_item(const char **list, struct bytes *item);
bool header_has_item(const char *list, const char *name);

/* A host and perhaps a port (RFC 3986, 3.2.2). */
bool header_is_host(struct bytes text);

/* An idempotency key, which is bare or a string of RFC 8941 with any parameters. A malformed one is
 * blank, and so invalid. The caller frees it. */
char *header_read_key(const char *value);
