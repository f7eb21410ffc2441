/* What has happened to an entry: its grants, lapses, failures, releases, resolves and completion.
 *
 * Whatever the row and its label show by themselves is not written down, so a first claim and its
 * put store no history. Any other write puts the events so far into the label, as a JSON object
 * with `events` and `omitted`. The first and the latest are kept. */
#pragma once

#include "base/json.h"
#include "claims/envelope.h"

/* Adds the label's new history to `out`, or nothing if the decided write leaves it as it is. */
void claim_history_add(struct buffer *out, const struct claim_call *claim);

/* Sets `history`, and `historyOmitted` if it has a gap. */
void claim_history_show(json_t *view, const struct claim_entry *entry, const struct label *label,
                        int64_t now);
