/* What is stored of a run, and its replay. Later releases must read this form:
 *
 *     {"exitCode": 0, "stdout": {"text": "…", "omittedBytes": 0}, "stderr": {"base64url": "…"}} */
#pragma once

#include "base/json.h"
#include "cli/run/relay.h"

/* With the last `limit` bytes of each stream. With a limit of 0, only the status. */
json_t *result_make(int exit_code, const struct tail *out, const struct tail *err, size_t limit);

/* Prints the output and gives the status. Any other value, as a person's `resolve` leaves, says
 * only that the job is done. Returns 0, or the errno of a write. */
int result_replay(const json_t *result, int *status);
