/* A medication that was renamed in the app: its doses vanish, and the same appear under a name that
 * is new. The rows are then taken for those doses, and the medication keeps a note of the name. */
#pragma once

#include "files/import/vanished.h"

/* Gives `subjects` the names that earlier imports of this app have noted. Before any is resolved.
 */
void renames_recall(struct subjects *subjects);

/* Zero-initialised is empty. */
struct renames {
    struct buffer found;
};

/* Returns whether it has given any subject another medication. The plan must then be made again. */
bool renames_find(struct renames *renames, struct vanished *vanished);

/* After the rows have landed: notes them, which puts those that are in doubt into the review queue.
 * Returns a new list of {medicationId, name}, of those that were taken for renamed. */
json_t *renames_report(const struct renames *renames, const struct vanished *vanished);

void renames_free(struct renames *renames);
