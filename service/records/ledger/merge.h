/* One record of two, and the way back.
 *
 * A merged record points at the one that it went into, which links back to it. It is *hidden*: its
 * row is a tombstone's, and its cell keeps all that it said. It may be wiped and still be merged,
 * so that chains through it hold and a medication's late doses follow. The *survivor* is where a
 * chain ends. Each function fetches the relatives that it needs. */
#pragma once

#include "records/ledger/ledger.h"

enum {
    MERGE_SIZE_LIMIT = 100, /* The records that one stands for, itself included. */
    MERGE_DEPTH_LIMIT = 16,
    UNMERGED_FROM_LIMIT = 100, /* A record that has left so many counts as having left any. */
};

#define MERGE_TOO_LARGE "One record can stand for at most 100."

/* The record itself unless it is merged. */
struct record *merge_survivor(struct ledger *ledger, struct record *record);

/* Adds the record and all that it stands for. Returns the length of the longest chain to it. */
int merge_list_family(struct ledger *ledger, struct record *record, struct list *family);
size_t merge_family_size(struct ledger *ledger, struct record *record);

/* Whether the record has ever been unmerged from that one. */
bool merge_has_left(const struct record *record, const struct record *into);

/* Why `other`, which is not merged, cannot go into that record: a sentence, or NULL. */
const char *merge_obstacle(struct ledger *ledger, struct record *into, struct record *other);

/* Both must be live, and there must be no obstacle. A survivor with no local time takes the
 * other's. */
void merge_join(struct ledger *ledger, struct record *into, struct record *other);

/* Only the two pointers, for a restore. Takes the reference to `link`, and gives it its `id`. */
void merge_link(struct record *into, struct record *other, json_t *link);

/* Makes a record that is not live stand alone again, with whatever was merged into it. A hidden one
 * comes back. */
void merge_split(struct ledger *ledger, struct record *record);

/* Before a survivor is deleted by someone who has seen that version of it, or 0 for none. Wipes
 * what had been merged into it by then. Brings back the rest, and adds them to `returned`. */
void merge_dissolve(struct ledger *ledger, struct record *survivor, int64_t seen,
                    struct list *returned);
