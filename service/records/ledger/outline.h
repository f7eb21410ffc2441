/* What one account has, in a few bytes for each record: its identities, and what the look for
 * doubles searches by. It may say "perhaps" of what is not there, but never "no" of what is. So a
 * long job asks the database only where there can be an answer, and otherwise need not wait for it.
 *
 * It holds only under the account's lock. A NULL outline notes nothing, and always says "perhaps".
 */
#pragma once

#include "base/buffer.h"

struct ledger;
struct outline;

/* For a job that is going to look at that many records. NULL if the account has so many more that
 * reading them would not pay. Free it with `free`. */
struct outline *outline_read(struct ledger *ledger, size_t coming);

/* The searched columns of a row of `record`. A time that is NULL there is absent here. */
struct outlined_row {
    int64_t born;
    struct bytes subject;
    struct bytes content_hash;
    const int64_t *times[2];
};

void outline_add_row(struct outline *outline, const struct outlined_row *row);

/* `hash` is an identity's, for which `born` is 0, or a content hash. */
void outline_add_hash(struct outline *outline, struct bytes hash, int64_t born);

/* Whether perhaps a record that was born before `horizon` has that hash, or has that subject and a
 * time or slot in that span. */
bool outline_has_hash(const struct outline *outline, struct bytes hash, int64_t horizon);
bool outline_has_time(const struct outline *outline, struct bytes subject, int64_t earliest,
                      int64_t latest, int64_t horizon);
