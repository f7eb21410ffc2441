#include "files/backup/backup.h"

#include "records/duplicates/dismissals.h"
#include "records/read/browse.h"

enum {
    PAGE_ROWS = 500
};

static void write_line(struct spool *out, json_t *line)
{
    auto_buffer text = {0};
    json_write(&text, line);
    buffer_char(&text, '\n');
    spool_write(out, buffer_bytes(&text));
    json_decref(line);
}

static void write_record(struct spool *out, const struct record *record, struct bytes dismissals)
{
    json_t *line =
        json_pack("{ss so}", "kind", record->kind->name, "id", record_id_json(&record->id));
    json_object_update_new(line, record_to_stored(record));
    dismissals_back_up(line, dismissals);
    write_line(out, line);
}

/* With a kind, its records. Without, those of every kind that is no parent. Returns how many. */
static int64_t write_records(struct ledger *ledger, const struct kind *kind, struct spool *out)
{
    int64_t count = 0;
    int64_t since = 0;
    for (bool more = true; more && !ledger_fault(ledger) && !spool_fault(out);) {
        auto_rows page = browse_changes(ledger, kind, since, PAGE_ROWS);
        more = rows_count(page) == PAGE_ROWS;
        for (size_t row = 0; row < rows_count(page); row++) {
            const struct record *record = ledger_read_row(ledger, page, row);
            since = rows_integer(page, row, LISTED_ROW_CHANGE);
            if (record && (kind || !record->kind->reference)) {
                write_record(out, record, rows_bytes(page, row, LISTED_ROW_DISMISSALS));
                count++;
            }
        }
        ledger_forget(ledger);
    }
    return count;
}

void backup_write(struct ledger *ledger, struct spool *out)
{
    write_line(out, json_pack("{ss si so}", "format", BACKUP_FORMAT, "version", BACKUP_VERSION,
                              "createdAt", json_instant(ledger->now)));
    int64_t count = 0;
    for (size_t i = 0; i < KIND_COUNT; i++)
        if (kinds[i]->reference)
            count += write_records(ledger, kinds[i], out);
    count += write_records(ledger, NULL, out);
    write_line(out, json_pack("{sb sI}", "end", true, "count", (json_int_t)count));
}
