/* What one call of a request takes from earlier ones: result references and creation ids. */
#pragma once

#include "base/json.h"

/* Replaces each `#name` argument with the value that it refers to among `responses`. Those values
 * are charged to `budget` by their size as text. Returns NULL, or the type of the method error. */
const char *reference_resolve(json_t *args, const json_t *responses, size_t *budget);

/* Replaces each `#creationId` that `created` knows, wherever a record's id can stand. */
void reference_adopt_ids(json_t *args, const json_t *created);
