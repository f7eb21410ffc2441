/* Content codings (RFC 9110, 8.4): gzip, deflate, br and zstd. */
#pragma once

#include "proxy/answer.h"

/* Whether the request's Accept-Encoding takes every coding of the answer. Without that header it
 * takes none, since those who send none seldom decode. */
bool coding_is_accepted(const struct lines *request, const struct answer *answer);

/* Decodes the body, and drops the lines that described its bytes. False, with nothing changed, for
 * an unknown coding, a body that is not in it, or more than `limit` bytes. */
bool coding_remove(struct answer *answer, size_t limit);
