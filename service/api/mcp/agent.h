/* Writes made by a language model, which may invent a new key when it retries, or reuse an old one
 * for a new dose. Where another caller gets a warning, a model is stopped and asked. */
#pragma once

#include "records/write/submission.h"

/* Answers {status, record, warnings}, or {status: "needs_confirmation", nearbyDoses}. */
extern const struct write_stages agent_stages;
