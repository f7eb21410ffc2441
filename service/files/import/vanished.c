#include "files/import/vanished.h"

#include "base/zone.h"
#include "records/duplicates/disagreements.h"

#define MARGIN_MS (3 * DAY_MS)
/* Doses that are taken weekly, or as needed, lie further apart. */
#define DOSE_MARGIN_MS (31 * DAY_MS)

enum {
    PAGE_ROWS = 1000,
    DERIVED_ID_SIZE = 64,
    /* A medication of which more has vanished, and that the file lacks, was left out of it. */
    ABSENT_DOSES_LIMIT = 10,
};

static bool is_of_app(const struct vanished *vanished, const struct record *record)
{
    const json_t *identity = json_array_get(record->identities, 0);
    return record->content && json_equal(record->source, vanished->subjects->source) &&
           json_get_bytes(identity, "externalId").size == DERIVED_ID_SIZE;
}

/* One that was stored without its offset is taken to be in the file's zone. */
static int64_t offset_of(const struct vanished *vanished, const struct record *record, int64_t ms)
{
    int64_t offset_ms = 0;
    if (cell_read_offset(json_get_bytes(record->extras, "utcOffset"), &offset_ms) ||
        !vanished->zone)
        return offset_ms;
    return zone_offset_at(zone_named(json_string_value(vanished->zone)), ms);
}

static struct vanished_record describe(const struct vanished *vanished, const struct record *record)
{
    const json_t *sent = record->accepted;
    struct vanished_record out = {record->id, record->kind, .born = record->born};
    out.has_slot = json_has(sent, "scheduledFor");
    out.ms = json_get_instant(sent, out.has_slot ? "scheduledFor" : record->kind->time_field, 0);
    if (vanished->plan->has_wall_times)
        out.ms += offset_of(vanished, record, out.ms);
    out.likeness = plan_stored_likeness(sent, vanished->file->layout->seconds_vary);
    uuid_read(json_get_bytes(record->content, "medicationId"), &out.medication);
    out.subject = subjects_find_stored(vanished->subjects, record);
    return out;
}

/* Only those that no row has claimed are opened. */
static void read_page(struct vanished *vanished, const struct kind *kind, const struct rows *page,
                      struct buffer *found)
{
    struct ledger *ledger = vanished->subjects->ledger;
    auto_buffer wanted = {0};
    for (size_t row = 0; row < rows_count(page); row++) {
        struct uuid id = {0};
        rows_copy(page, row, SPANNED_ROW_ID, &id, sizeof id);
        if (plan_knows(vanished->plan, &id))
            continue;
        buffer_add(&wanted, BYTES_OF(id));
        ledger_want_id(ledger, bytes_from(uuid_format(&id).text));
    }
    if (wanted.size)
        ledger_fetch(ledger);
    for (size_t at = 0; at < wanted.size; at += sizeof(struct uuid)) {
        const struct record *record = ledger_need(ledger, kind, (struct uuid *)(wanted.data + at));
        if (!record || !is_of_app(vanished, record))
            continue;
        struct vanished_record one = describe(vanished, record);
        if (one.subject || kind->parent)
            buffer_add(found, BYTES_OF(one));
    }
    ledger_forget(ledger);
}

static bool is_whole_export(const struct vanished *vanished)
{
    const struct layout *layout = vanished->file->layout;
    return strcmp(layout->name, "semel") != 0 && !layout->comes_in_pieces;
}

static void read_kind(struct vanished *vanished, const struct kind *kind, struct span span,
                      struct buffer *found)
{
    struct ledger *ledger = vanished->subjects->ledger;
    int64_t margin = kind->parent && is_whole_export(vanished) ? DOSE_MARGIN_MS : MARGIN_MS;
    int64_t at = span.first - margin;
    struct uuid id = {0};
    for (bool more = true; more && !ledger_fault(ledger);) {
        auto_rows page =
            db_run(ledger->db, &sql_import_span,
                   PARAMS(param_bytes(BYTES_OF(ledger->account)), param_integer(kind->id),
                          param_integer(at), param_uuid(&id), param_integer(span.last + margin),
                          param_integer(PAGE_ROWS)));
        read_page(vanished, kind, page, found);
        more = rows_copy(page, PAGE_ROWS - 1, SPANNED_ROW_ID, &id, sizeof id);
        at = rows_integer(page, PAGE_ROWS - 1, SPANNED_ROW_AT);
    }
}

static int compare_times(const void *one, const void *other)
{
    const struct vanished_record *left = one;
    const struct vanished_record *right = other;
    if (left->ms != right->ms)
        return left->ms < right->ms ? -1 : 1;
    return (left->born > right->born) - (left->born < right->born);
}

/* It reaches as far as the new rows' dates would in the other order of day and month. */
static struct span span_to_read(const struct vanished *vanished, const struct kind *kind)
{
    struct span span = plan_span(vanished->plan, kind);
    int64_t swapped;
    for (size_t i = 0; vanished->file->reads_both_ways && i < plan_count(vanished->plan); i++) {
        const struct placing *row = plan_at(vanished->plan, i);
        if (!row->is_known && row->subject->kind == kind && cell_swap_order(row->ms, &swapped))
            span_add(&span, swapped);
    }
    return span;
}

void vanished_find(struct vanished *vanished)
{
    static const struct kind *const imported[] = {&kind_intake, &kind_measurement};
    vanished_free(vanished);
    struct buffer found = {0};
    for (size_t i = 0; i < COUNT(imported); i++) {
        struct span span = span_to_read(vanished, imported[i]);
        if (span.has_any)
            read_kind(vanished, imported[i], span, &found);
    }
    vanished->records = (struct vanished_record *)found.data;
    vanished->count = found.size / sizeof *vanished->records;
    if (vanished->count)
        qsort(vanished->records, vanished->count, sizeof *vanished->records, compare_times);
}

size_t vanished_from(const struct vanished *vanished, int64_t ms)
{
    size_t low = 0;
    for (size_t high = vanished->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (vanished->records[middle].ms < ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool vanished_is_covered(const struct vanished *vanished, const struct vanished_record *record)
{
    struct span span = plan_span(vanished->plan, record->kind);
    return span.has_any && record->ms >= span.first && record->ms <= span.last;
}

/* An app's export has all that lies in its time. A sheet of one's own may be one of several, so it
 * counts only for what it has shown to be its own. */
static bool is_missed_by_file(const struct vanished *vanished, const struct vanished_record *record)
{
    if (record->is_explained || !vanished_is_covered(vanished, record))
        return false;
    if (!strcmp(vanished->file->layout->name, "semel"))
        return record->subject && record->subject->has_known_rows;
    return true;
}

static json_t *count_absent(const struct vanished *vanished)
{
    json_t *counts = json_object();
    for (size_t i = 0; i < vanished->count; i++) {
        const struct vanished_record *record = &vanished->records[i];
        if (record->subject || !is_missed_by_file(vanished, record))
            continue;
        struct uuid_text id = uuid_format(&record->medication);
        json_object_set_new(counts, id.text,
                            json_integer(json_get_integer(counts, id.text, 0) + 1));
    }
    return counts;
}

struct ends {
    size_t first, last; /* Places among the records, or SIZE_MAX. */
};

/* The one dose before an export's rows, and the one after them. Where there are more, the export
 * is of a part of the history, or older. One that has gone on to new doses may have moved its start
 * too, as an export of the last week does. */
static struct ends find_lost_ends(const struct vanished *vanished)
{
    struct span known = {0};
    for (size_t i = 0; i < plan_count(vanished->plan); i++) {
        const struct placing *row = plan_at(vanished->plan, i);
        if (row->subject->kind->parent && (row->is_known || row->relation != RELATION_NONE))
            span_add(&known, row->ms);
    }
    struct ends ends = {SIZE_MAX, SIZE_MAX};
    if (!known.has_any || !is_whole_export(vanished))
        return ends;
    struct span span = plan_span(vanished->plan, &kind_intake);
    size_t before = 0;
    size_t after = 0;
    for (size_t i = 0; i < vanished->count; i++) {
        const struct vanished_record *record = &vanished->records[i];
        if (record->is_explained || !record->kind->parent)
            continue;
        if (record->ms < span.first)
            ends.first = before++ || span.last > known.last ? SIZE_MAX : i;
        else if (record->ms > span.last)
            ends.last = after++ ? SIZE_MAX : i;
    }
    return ends;
}

static void note_all(const struct vanished *vanished, struct list *records)
{
    struct ledger *ledger = vanished->subjects->ledger;
    if (records->count)
        ledger_fetch(ledger);
    for (size_t i = 0; i < records->count; i++) {
        const struct vanished_record *one = records->items[i];
        struct record *record = ledger_need(ledger, one->kind, &one->id);
        if (record && record->content)
            disagreements_note(ledger, record,
                               &(struct disagreement){DISAGREEMENT_VANISHED, vanished->import});
    }
    records->count = 0;
    ledger_forget(ledger);
}

void vanished_report(const struct vanished *vanished)
{
    json_auto_t *absent = count_absent(vanished);
    const struct ends ends = find_lost_ends(vanished);
    CLEANUP(list_free) struct list records = {0};
    for (size_t i = 0; i < vanished->count; i++) {
        struct vanished_record *record = &vanished->records[i];
        bool is_end = i == ends.first || i == ends.last;
        if ((!is_end && !is_missed_by_file(vanished, record)) ||
            (!record->subject && json_get_integer(absent, uuid_format(&record->medication).text,
                                                  0) > ABSENT_DOSES_LIMIT))
            continue;
        ledger_want_id(vanished->subjects->ledger, bytes_from(uuid_format(&record->id).text));
        list_add(&records, record);
        if (records.count == PAGE_ROWS)
            note_all(vanished, &records);
    }
    note_all(vanished, &records);
}

void vanished_free(struct vanished *vanished)
{
    free(vanished->records);
    vanished->records = NULL;
    vanished->count = 0;
}
