/* The file of `semel claims resolve --from`: CSV with a header, or JSON Lines. */
#pragma once

#include "base/json.h"

/* Gives an array of objects with `line`, `key` and `outcome`, and perhaps `method`, `actorId`,
 * `version`, `reason`, `result` and `writtenAt`, the time of the file. Other columns are passed
 * over. Returns NULL, or a message that the caller frees. */
char *verdicts_read(const char *path, json_t **out);
