/* Content codings. Semel decodes none, but some clients put a charset or a wrong coding in
 * Content-Encoding and send a plain body. So the header is blamed only if the body bears it out. */
#pragma once

#include "server/request.h"

/* Whether the body is in a Content-Encoding, by its first bytes or by a door's answer. */
bool coding_is_evident(const struct request *request);
bool coding_explains_failure(const struct request *request);
