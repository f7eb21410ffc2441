#include "files/export/walk.h"

#include "base/instant.h"
#include "records/ledger/row.h"
#include "records/read/cursor.h"

enum {
    PAGE_ROWS = 500
};

struct page {
    size_t count;
    const struct record *records[PAGE_ROWS];
    json_t *shown[PAGE_ROWS];
    struct clock_query clocks[PAGE_ROWS];
};

static struct bytes parent_id(const struct record *record)
{
    const char *field = kind_parent_field(record->kind);
    return field ? json_get_bytes(record->content, field) : NO_BYTES;
}

/* Moves `after` to the last row, and leaves the page's medications in the ledger. */
static void read_page(struct export *export, const struct kind *kind, const json_t *filter,
                      struct position *after, struct page *page)
{
    struct ledger *ledger = export->ledger;
    auto_buffer subject = {0};
    row_subject(ledger->vault, &ledger->account, kind, filter, &subject);
    const struct param values[] = {param_bytes(BYTES_OF(ledger->account)),
                                   param_integer(kind->id),
                                   param_integer(after->at),
                                   param_uuid(&after->id),
                                   param_integer(json_get_instant(filter, "to", INSTANT_MAX + 1)),
                                   param_integer(PAGE_ROWS),
                                   param_bytes(buffer_bytes(&subject))};
    auto_rows rows =
        db_run(ledger->db, subject.data ? &sql_export_page_of_subject : &sql_export_page,
               (struct params){values, COUNT(values) - !subject.data});
    for (page->count = 0; page->count < rows_count(rows); page->count++) {
        size_t row = page->count;
        const struct record *record = page->records[row] = ledger_read_row(ledger, rows, row);
        if (!record)
            return;
        after->at = rows_integer(rows, row, EXPORTED_ROW_AT);
        after->id = record->id;
        page->shown[row] = record_present(record);
        page->clocks[row] = (struct clock_query){page->shown[row], after->at};
        ledger_want_id(ledger, parent_id(record));
    }
    ledger_fetch(ledger);
    clocks_find(&export->clocks, page->clocks, page->count);
}

static bool has_fault(const struct export *export)
{
    return ledger_fault(export->ledger) || spool_fault(export->out);
}

void walk_records(struct export *export, const struct kind *kind, const json_t *filter,
                  walk_visit *visit, void *context)
{
    struct position after = {json_get_instant(filter, "from", INSTANT_MIN) - 1};
    memset(&after.id, 0xff, sizeof after.id);
    auto_free struct page *page = memory_new(sizeof *page);
    auto_buffer text = {0};
    do {
        read_page(export, kind, filter, &after, page);
        for (size_t i = 0; i < page->count && !has_fault(export); i++) {
            const struct record *record = page->records[i];
            const struct exported exported = {
                record, page->shown[i],
                ledger_record(export->ledger, kind->parent, parent_id(record)),
                page->clocks[i].instant, page->clocks[i].offset_ms};
            visit(&exported, &text, context);
            spool_write(export->out, buffer_bytes(&text));
            buffer_truncate(&text, 0);
        }
        for (size_t i = 0; i < page->count; i++)
            json_decref(page->shown[i]);
        ledger_forget(export->ledger);
    } while (page->count == PAGE_ROWS && !has_fault(export));
}

struct bytes walk_medication_name(const struct record *medication)
{
    const json_t *names = medication ? medication->names : NULL;
    return json_text(json_array_get(names, json_array_size(names) - 1));
}
