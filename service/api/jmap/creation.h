/* Creation ids (RFC 8620, 5.3). `created` maps each to the id of the latest record that was created
 * under it, or to null while nobody knows which record that is. */
#pragma once

#include "base/json.h"

/* Replaces each `#creationId` that `created` knows, wherever a record's id can stand. False if one
 * is in doubt. The fingerprint of a /set is taken from these arguments and stored, so what this
 * does to `create`, `update` and `destroy` must never change. Lists and maps of ids are
 * replaced, not edited, so a shallow copy of `args` keeps them as they were sent. */
bool creation_adopt_ids(json_t *args, const json_t *created);

/* Learns the ids in the response of a /set. */
void creation_learn(json_t *created, const json_t *response);

/* For a /set that may or may not have committed. */
void creation_doubt(json_t *created, const json_t *args);

/* The `createdIds` of the response, given those of the request. */
json_t *creation_report(json_t *created, json_t *given);
