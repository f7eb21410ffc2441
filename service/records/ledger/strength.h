/* A medication's strength over time, and the one that each of its doses shows.
 *
 * A medication's content has its latest strength, and `strengths` the earlier ones, oldest first,
 * as {dose?, until}. An entry {wiped, until} stands for strengths that are no longer known: doses
 * of that time keep what they show. A dose holds a copy of its strength, so that the feed carries a
 * correction to every device, and so that deleting the medication leaves its doses whole. */
#pragma once

#include "records/ledger/ledger.h"

enum {
    STRENGTHS_LIMIT = 1000
};

/* Case and spacing do not count. Either may be NULL. */
bool strength_equal(const json_t *left, const json_t *right);

/* Takes in what a checked write or patch says, before the medication gets that content. Returns
 * whether its earlier strengths changed. Any other kind of record is left alone. */
bool strength_apply(const struct ledger *ledger, struct record *medication, const json_t *entry,
                    const json_t *content);

/* Instead of ledger_touch, after strength_apply: also gives the doses their strengths anew. That
 * flushes the ledger, as parent_move_children does. */
void strength_touch(struct ledger *ledger, struct record *medication);

/* Both, for a live medication that has this strength from that time on. */
void strength_change(struct ledger *ledger, struct record *medication, json_t *dose, int64_t since);

/* The strength that a dose should show, borrowed, or NULL. It may fetch the medication. */
json_t *strength_of(struct ledger *ledger, const struct record *dose);

/* Makes the dose show that. Returns whether this changed it. */
bool strength_follow(struct ledger *ledger, struct record *dose);

/* The earliest that the medication is known to have had, borrowed, or NULL. */
const json_t *strength_first(const struct record *medication);
