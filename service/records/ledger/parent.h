/* The medication that a dose belongs to, or in general a record's parent.
 *
 * Content always names the end of the parent's merges, so lists and probes need not know of them.
 * A record whose own parent was merged away remembers that one as its `home`, and returns to it. */
#pragma once

#include "records/write/write.h"

enum {
    MOVE_LIMIT = 100000 /* The records that a merge moves. Nothing limits their way back. */
};

/* Tells the ledger what parent_find will need. */
void parent_prepare(struct ledger *ledger, struct write *write);

/* Sets the write's parentage. False, with the problem set, if it names none that can be used. */
bool parent_find(struct ledger *ledger, struct write *write);

struct parentage parent_resolve(struct ledger *ledger, struct record *named);

/* Whether the record's content, hidden or not, names that parent. */
bool parent_is_shown(const struct record *record, const struct uuid *id);

/* Puts the parent into the content that the record is about to get. To name the parent that it
 * shows already is no reason to leave its home. */
void parent_assign(struct record *record, json_t *content, const struct parentage *parentage);

/* Points a record at where its home's merges end now. Returns whether that changed it. */
bool parent_follow(struct ledger *ledger, struct record *record);

/* How many live records show that parent. */
int64_t parent_count_children(struct ledger *ledger, const struct record *parent);

/* Has each of them follow. It flushes the ledger, and needs the transaction to itself. */
void parent_move_children(struct ledger *ledger, const struct record *parent);
