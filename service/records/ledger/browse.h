/* Reading many records: lists, newest first, and the change feed, in commit order. */
#pragma once

#include "records/ledger/cursor.h"
#include "records/ledger/ledger.h"

struct listing {
    const struct kind *kind;
    const json_t *filter;         /* Checked against the kind's form `filter`. */
    const struct position *after; /* NULL to start with the newest. */
    int64_t offset;
    int64_t limit;
};

/* Rows for ledger_read_row. */
struct rows *browse_list(struct ledger *ledger, const struct listing *listing);
struct position browse_position(const struct rows *list, size_t row);

/* How many records match. `anchor_index` gets the place of `anchor` among them, or -1. */
int64_t browse_count(struct ledger *ledger, const struct listing *listing,
                     const struct record *anchor, int64_t *anchor_index);

/* Rows for ledger_read_row: the records that last changed after `since`, oldest change first. A
 * NULL kind stands for any. */
struct rows *browse_changes(struct ledger *ledger, const struct kind *kind, int64_t since,
                            int64_t limit);

/* The ids of one kind that changed after `since`, as {created, updated, destroyed}. `reached` is
 * set only if the limit left some out, to the change that this page covers up to. */
json_t *browse_changed_ids(struct ledger *ledger, const struct kind *kind, int64_t since,
                           int64_t limit, int64_t *reached);
