/* DELETE /imports/{id}: takes back what an import wrote and nobody has changed since.
 *
 * A record that it made is deleted, and gives up its identities and names, so that the right file
 * can land. A record that it updated keeps what it said before, as a *step* in its `imported`. The
 * member `version` there is the record's while only imports have changed it since. */
#pragma once

#include "records/write/submission.h"

/* What a record says, before a write that may update it. It holds references. */
struct undo_point {
    json_t *content;
    json_t *accepted;
    json_t *extras;
    int64_t revision;
    bool was_untouched; /* Since it was made, or since an import last changed it. */
    bool patched;
};

struct undo_point undo_point_of(const struct record *record);
void undo_point_free(struct undo_point *point);

/* After the import has updated the record. */
void undo_add_step(struct record *record, const struct uuid *import,
                   const struct undo_point *before);

extern const struct write_stages undo_stages;
