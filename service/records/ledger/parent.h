/* The medication that a dose belongs to, or in general a record's parent.
 *
 * Content always names the end of the parent's merges, so lists and probes need not know of them.
 * A record whose own parent was merged away remembers that one as its `home`, and returns to it. */
#pragma once

#include "records/ledger/ledger.h"

enum {
    MOVE_LIMIT = 100000 /* The records that a merge moves. Nothing limits their way back. */
};

/* The parent that a write names, and the end of that one's merges. */
struct parentage {
    struct uuid named;
    struct uuid actual;
    bool is_deleted; /* The actual one. */
};

struct parentage parent_resolve(struct ledger *ledger, struct record *named);

/* For a name that names_find calls ambiguous: the one that it means all the same, or NULL. Records
 * count as one if their merges end in one place. Of copies, which have one name and strength, it is
 * the oldest, and `guessed` is set. */
const struct named *parent_settle_tie(struct ledger *ledger, const struct kind *kind,
                                      struct bytes name, bool *guessed);

/* Whether the record's content, hidden or not, names that parent. */
bool parent_is_shown(const struct record *record, const struct uuid *id);

/* Puts the parent into the content that the record is about to get. To name the parent that it
 * shows already is no reason to leave its home. */
void parent_assign(struct record *record, json_t *content, const struct parentage *parentage);

/* Points a record at where its home's merges end now. Returns whether that changed it. */
bool parent_follow(struct ledger *ledger, struct record *record);

/* How many live records show that parent. */
int64_t parent_count_children(struct ledger *ledger, const struct record *parent);

/* Has each of them follow, in its parent and its strength. It flushes the ledger, and needs the
 * transaction to itself. */
void parent_move_children(struct ledger *ledger, const struct record *parent);

/* The same, for those from that time on. */
void parent_update_children(struct ledger *ledger, const struct record *parent, int64_t from);
