#include "files/export/walk.h"

#include "base/instant.h"
#include "records/ledger/cursor.h"
#include "records/ledger/row.h"
#include "records/ledger/strength.h"

enum {
    PAGE_ROWS = 500
};

struct walk {
    struct export *export;
    const struct kind *kind;
    struct buffer subject;
    struct bound from;
    struct bound to;
    struct position after;
    size_t count;
    const struct record *page[PAGE_ROWS];
};

bool walk_read_bound(struct bytes text, struct bound *out)
{
    auto_buffer time = {0};
    buffer_add(&time, text);
    bool is_date = text.size == strlen("2026-03-01");
    buffer_text(&time, is_date ? "T00:00:00Z" : "");
    int64_t ms;
    if (instant_parse(buffer_bytes(&time), &ms) != INSTANT_OK)
        return false;
    *out = (struct bound){ms, is_date};
    return true;
}

/* No clock is a whole day off UTC. */
static int64_t margin_of(struct bound bound)
{
    return bound.is_date ? DAY_MS : 0;
}

static bool is_before(const struct exported *exported, struct bound bound)
{
    return exported->time + (bound.is_date ? exported->offset_ms : 0) < bound.ms;
}

static struct bytes parent_id(const struct record *record)
{
    const char *field = kind_parent_field(record->kind);
    return field ? json_get_bytes(record->content, field) : NO_BYTES;
}

/* Moves `after` to the last row, and leaves the page's medications in the ledger. */
static void read_page(struct walk *walk)
{
    struct ledger *ledger = walk->export->ledger;
    struct bytes subject = buffer_bytes(&walk->subject);
    const struct param values[] = {param_bytes(BYTES_OF(ledger->account)),
                                   param_integer(walk->kind->id),
                                   param_integer(walk->after.at),
                                   param_uuid(&walk->after.id),
                                   param_integer(walk->to.ms + margin_of(walk->to)),
                                   param_integer(PAGE_ROWS),
                                   param_bytes(subject)};
    auto_rows rows =
        db_run(ledger->db, subject.data ? &sql_export_page_of_subject : &sql_export_page,
               (struct params){values, COUNT(values) - !subject.data});
    for (walk->count = 0; walk->count < rows_count(rows); walk->count++) {
        size_t row = walk->count;
        const struct record *record = walk->page[row] = ledger_read_row(ledger, rows, row);
        if (!record)
            return;
        walk->after = (struct position){rows_integer(rows, row, EXPORTED_ROW_AT), record->id};
        ledger_want_id(ledger, parent_id(record));
    }
    ledger_fetch(ledger);
}

static bool has_fault(const struct export *export)
{
    return ledger_fault(export->ledger) || spool_fault(export->out);
}

static struct exported describe(const struct export *export, const struct record *record,
                                const json_t *shown)
{
    struct exported exported = {
        record, shown, ledger_record(export->ledger, record->kind->parent, parent_id(record)),
        /* A dose of format 2 holds none. */
        record->strength ? record->strength : strength_of(export->ledger, record),
        record_time(record)};
    exported.is_local = local_time_offset(shown, exported.time, export->zone, &exported.offset_ms);
    return exported;
}

void walk_records(struct export *export, const struct kind *kind, const json_t *filter,
                  walk_visit *visit, void *context)
{
    struct walk walk = {export, kind, .from = {INSTANT_MIN}, .to = {INSTANT_MAX + 1}};
    row_subject(export->ledger->vault, &export->ledger->account, kind, filter, &walk.subject);
    walk_read_bound(json_get_bytes(filter, "from"), &walk.from);
    walk_read_bound(json_get_bytes(filter, "to"), &walk.to);
    walk.after.at = walk.from.ms - margin_of(walk.from) - 1;
    memset(&walk.after.id, 0xff, sizeof walk.after.id);
    auto_buffer text = {0};
    do {
        read_page(&walk);
        for (size_t i = 0; i < walk.count && !has_fault(export); i++) {
            json_auto_t *shown = record_present(walk.page[i]);
            const struct exported exported = describe(export, walk.page[i], shown);
            if (is_before(&exported, walk.from) || !is_before(&exported, walk.to))
                continue;
            visit(&exported, &text, context);
            spool_write(export->out, buffer_bytes(&text));
            buffer_truncate(&text, 0);
        }
        ledger_forget(export->ledger);
    } while (walk.count == PAGE_ROWS && !has_fault(export));
    buffer_free(&walk.subject);
}
