/* Which vanished record a new row is, or may have replaced. */
#include "files/import/past.h"
#include "files/import/vanished.h"

#define HOUR_MS (60 * MINUTE_MS)
#define FAR_MS (48 * HOUR_MS)
/* Two doses that are further apart may as well be in two files that follow each other. */
#define NEAR_MS (3 * HOUR_MS)

enum {
    LOOKS_LIMIT = 2000 /* For one row, among records that may all have one time. */
};

struct explaining {
    struct vanished *vanished;
    struct rows *past;
    struct span known; /* Of the rows that the account has. */
};

typedef bool fitting(const struct explaining *explaining, const struct placing *row,
                     const struct vanished_record *record);

static bool has_same_size(const struct placing *row, const struct vanished_record *record)
{
    return row->likeness.facets[FACET_SIZE] == record->likeness.facets[FACET_SIZE];
}

/* The nearest to that time that fits, and among equals one of the same size. */
static struct vanished_record *find(const struct explaining *explaining, const struct placing *row,
                                    int64_t ms, int64_t reach, fitting *fits)
{
    const struct vanished *vanished = explaining->vanished;
    struct vanished_record *best = NULL;
    int64_t least = INT64_MAX;
    size_t first = vanished_from(vanished, ms - reach);
    for (size_t i = first; i < vanished->count && i < first + LOOKS_LIMIT; i++) {
        struct vanished_record *record = &vanished->records[i];
        if (record->ms > ms + reach)
            break;
        int64_t distance = 2 * llabs(record->ms - ms) + !has_same_size(row, record);
        if (record->is_explained || !record->subject || distance >= least ||
            uuid_compare(&record->subject->group, &row->subject->group) ||
            !fits(explaining, row, record))
            continue;
        best = record;
        least = distance;
    }
    return best;
}

static bool is_open(const struct placing *row)
{
    return !row->is_known && row->relation == RELATION_NONE;
}

static void relate(struct placing *row, struct vanished_record *record, enum relation relation)
{
    if (!record)
        return;
    row->relation = relation;
    row->stored = record->id;
    record->is_explained = true;
}

/* A spreadsheet drops seconds and offsets, and so does one layout of an app against another. */
static bool has_same_time(const struct explaining *explaining, const struct placing *row,
                          const struct vanished_record *record)
{
    (void)explaining;
    return row->ms == record->ms || row->ms == cell_minute(record->ms) ||
           record->ms == cell_minute(row->ms);
}

/* Records that no import here accounts for were stored without a look at AM and PM. */
static bool lacked_half_day(const struct explaining *explaining, const struct placing *row,
                            const struct vanished_record *record)
{
    return past_precedes(explaining->past, record->born) && has_same_size(row, record);
}

static bool is_swapped(const struct explaining *explaining, const struct placing *row,
                       const struct vanished_record *record)
{
    return has_same_size(row, record) && past_date_order(explaining->past, record->born) !=
                                             explaining->vanished->file->date_order;
}

/* As a dose does that was taken as needed, for which an app may make up a slot. */
static bool has_moved_whole(const struct placing *row, const struct vanished_record *record)
{
    return !row->has_slot ||
           (row->likeness.facets[FACET_HAPPENED] && record->likeness.facets[FACET_HAPPENED] &&
            row->likeness.facets[FACET_DELAY] == record->likeness.facets[FACET_DELAY]);
}

/* A record that lies beyond the file's rows may only have been left out of it, as by an export of
 * the last week. */
static bool is_retimed(const struct explaining *explaining, const struct placing *row,
                       const struct vanished_record *record)
{
    const struct vanished *vanished = explaining->vanished;
    const struct span *known = &explaining->known;
    bool is_near = llabs(row->ms - record->ms) <= NEAR_MS;
    bool is_app = strcmp(vanished->file->layout->name, "semel") != 0;
    if (row->has_slot != record->has_slot || (!record->kind->parent && !has_same_size(row, record)))
        return false;
    if (vanished_is_covered(vanished, record))
        return is_app || known->has_any || is_near;
    if (!record->kind->parent && !known->has_any)
        return false;
    if (!known->has_any)
        return has_moved_whole(row, record) &&
               (is_near || (is_app && !vanished->file->layout->comes_in_pieces &&
                            llabs(row->ms - record->ms) < DAY_MS / 2));
    if (record->ms > known->last)
        return row->ms >= known->first || is_near;
    return row->ms <= known->last || is_near;
}

/* A file that was read in the other order says so by its import. Otherwise most rows must agree,
 * since 3 February and 2 March may both have had a dose at eight. */
static void explain_swapped(const struct explaining *explaining)
{
    struct plan *plan = explaining->vanished->plan;
    size_t swappable = 0;
    size_t found = 0;
    for (int is_counted = 0; is_counted < 2; is_counted++) {
        for (size_t i = 0; i < plan_count(plan); i++) {
            struct placing *row = plan_at(plan, i);
            int64_t swapped;
            if (!is_open(row) || !cell_swap_order(row->ms, &swapped))
                continue;
            struct vanished_record *record = find(explaining, row, swapped, 0, is_swapped);
            swappable += !is_counted;
            found += !is_counted && record;
            if (is_counted && record &&
                (2 * found >= swappable ||
                 past_date_order(explaining->past, record->born) != ORDER_UNKNOWN))
                relate(row, record, RELATION_REPLACES);
        }
    }
}

static void explain_retimed(const struct explaining *explaining, int64_t reach)
{
    struct plan *plan = explaining->vanished->plan;
    for (size_t i = 0; i < plan_count(plan); i++) {
        struct placing *row = plan_at(plan, i);
        if (is_open(row))
            relate(row, find(explaining, row, row->ms, reach, is_retimed), RELATION_REPLACES);
    }
}

void vanished_explain(struct vanished *vanished)
{
    if (!vanished->count)
        return;
    struct plan *plan = vanished->plan;
    struct explaining explaining = {vanished};
    bool needs_past = vanished->file->reads_both_ways;
    for (size_t i = 0; i < plan_count(plan); i++) {
        struct placing *row = plan_at(plan, i);
        if (is_open(row))
            relate(row, find(&explaining, row, row->ms, MINUTE_MS, has_same_time), RELATION_SAME);
        if (!is_open(row))
            span_add(&explaining.known, row->ms);
        needs_past |= row->half_day_ms != 0;
    }
    auto_rows past = needs_past ? past_read(vanished->subjects->ledger) : NULL;
    explaining.past = past;
    for (size_t i = 0; i < plan_count(plan); i++) {
        struct placing *row = plan_at(plan, i);
        if (is_open(row) && row->half_day_ms)
            relate(row, find(&explaining, row, row->ms - row->half_day_ms, 0, lacked_half_day),
                   RELATION_SAME);
    }
    if (vanished->file->reads_both_ways)
        explain_swapped(&explaining);
    /* The near ones first, so that no row takes the record that lies beside another. */
    explain_retimed(&explaining, NEAR_MS);
    explain_retimed(&explaining, FAR_MS);
}
