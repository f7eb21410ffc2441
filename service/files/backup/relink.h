/* The merges of a backup. Its lines come in any order, and the account may have either end of a
 * merge already, under another id. So records land apart, and are linked when both are there. */
#pragma once

#include "records/ledger/ledger.h"

struct relinking {
    int64_t began;   /* The account's counter. Records born later are the backup's. */
    json_t *pending; /* {id, into, line} for each merged record that has landed. */
    json_t *links;   /* The links that landed records had, by the backup's id of their other end. */
    json_t *ids;     /* The account's id of a record, where the backup has another. */
};

struct relinking relink_begin(const struct ledger *ledger);
void relink_free(struct relinking *relinking);

/* Notes the merges of a record that is about to land, and takes them off it. */
void relink_take(struct relinking *relinking, struct record *record, int64_t line);

/* Notes that the account keeps its own record in place of the backup's. */
void relink_note_kept(struct relinking *relinking, const struct record *record,
                      const struct record *kept);

/* Links what is pending. A hidden record that has no place in a live one comes back. Returns 0, or
 * the line of one whose survivor is missing. It may flush the ledger. */
int64_t relink_finish(struct relinking *relinking, struct ledger *ledger);
