/* The paths of a PatchObject (RFC 8620, 5.3) that lead into a record's metadata. */
#pragma once

#include "base/json.h"

/* Replaces the patch's `metadata/…` by the whole metadata that they make of `current`, which may be
 * NULL. If they are not valid it leaves them, to be refused as unknown fields. */
void metadata_expand_paths(json_t *patch, json_t *current);
