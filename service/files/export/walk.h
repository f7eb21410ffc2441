/* Goes through an account's live records, oldest first, with one page of them in memory. */
#pragma once

#include "base/spool.h"
#include "files/export/local_time.h"
#include "records/ledger/ledger.h"

/* One export. It borrows all but its clocks. */
struct export
{
    struct ledger *ledger; /* A reading one, whose snapshot makes the export consistent. */
    struct spool *out;
    struct clocks clocks;
    const json_t *args; /* Checked. */
};

/* Borrowed for the length of a visit. */
struct exported {
    const struct record *record;
    const json_t *shown;
    const struct record *medication; /* Of a dose. It may be deleted. */
    int64_t time;                    /* At which it is listed. */
    int64_t offset_ms;               /* Of the local time then. */
};

typedef void walk_visit(const struct exported *exported, struct buffer *out, void *context);

/* Visits the records that pass the filter (from, to, and the kind's subject), which may be NULL,
 * and spools what each visit adds to `out`. It stops early on a fault of the ledger or the spool.
 */
void walk_records(struct export *export, const struct kind *kind, const json_t *filter,
                  walk_visit *visit, void *context);

/* A deleted medication keeps its names. Absent for NULL. */
struct bytes walk_medication_name(const struct record *medication);
