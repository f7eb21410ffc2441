/* /set: creates, updates and destroys of one kind, in one transaction. */
#pragma once

#include "api/jmap/forms.h"
#include "records/write/submission.h"

/* The `context` of a /set. The call's own arguments, which make its fingerprint, have `#key`
 * replaced as of the calls before it. But a create in this call may take the key over. */
struct set_context {
    json_t *sent;        /* The arguments, with the ids of `update` and `destroy` as they came. */
    json_t *created_ids; /* The id that each key got in the calls before. */
};

/* Answers {oldState, newState, create, update, destroy}. Each of the last three lists
 * {key, data} for a step that succeeded and {key, code, message, details} for one that did not. */
extern const struct write_stages jmap_set_stages;
