/* Goes through an account's live records, oldest first, with one page of them in memory. */
#pragma once

#include "base/spool.h"
#include "files/export/local_time.h"
#include "records/ledger/ledger.h"

/* One export. It borrows all that it points to. */
struct export
{
    struct ledger *ledger; /* A reading one, whose snapshot makes the export consistent. */
    struct spool *out;
    const struct zone *zone; /* For records with no local time. May be NULL. */
    const json_t *args;      /* Checked. */
};

/* Borrowed for the length of a visit. */
struct exported {
    const struct record *record;
    const json_t *shown;
    const struct record *medication; /* Of a dose. It may be deleted. */
    const json_t *strength;          /* Of that medication, then. May be NULL. */
    int64_t time;                    /* At which it is listed. */
    int64_t offset_ms;               /* Of the local time then. */
    bool is_local;                   /* False if that is not known, and the offset is 0. */
};

/* A `from` or a `to`. For a date, `ms` is its midnight on each record's own clock. */
struct bound {
    int64_t ms;
    bool is_date;
};

/* False if the text is neither a date nor a time. */
bool walk_read_bound(struct bytes text, struct bound *out);

typedef void walk_visit(const struct exported *exported, struct buffer *out, void *context);

/* Visits the records that pass the filter (from, to, and the kind's subject), which may be NULL,
 * and spools what each visit adds to `out`. It stops early on a fault of the ledger or the spool.
 */
void walk_records(struct export *export, const struct kind *kind, const json_t *filter,
                  walk_visit *visit, void *context);
