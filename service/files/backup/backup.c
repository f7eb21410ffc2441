#include "files/backup/backup.h"

#include "records/ledger/browse.h"
#include "records/ledger/dismissals.h"
#include "records/ledger/history.h"

#include <sys/param.h>

enum {
    PAGE_ROWS = 500,
    PIECE_VERSIONS = 500, /* About as many earlier versions are read at once. */
};

static void write_line(struct spool *out, json_t *line)
{
    auto_buffer text = {0};
    json_write(&text, line);
    buffer_char(&text, '\n');
    spool_write(out, buffer_bytes(&text));
    json_decref(line);
}

struct line {
    const struct record *record;
    struct bytes dismissals;
    struct rows *versions;
};

/* Records whose earlier versions are on their way. */
struct piece {
    struct line lines[PAGE_ROWS];
    size_t count;
    int64_t versions;
};

static void write_piece(struct ledger *ledger, struct piece *piece, struct spool *out)
{
    db_sync(ledger->db);
    for (const struct line *next = piece->lines; next < piece->lines + piece->count; next++) {
        const struct record *record = next->record;
        json_t *line =
            json_pack("{ss so}", "kind", record->kind->name, "id", record_id_json(&record->id));
        json_object_update_new(line, record_to_stored(record));
        dismissals_back_up(line, next->dismissals);
        if (rows_count(next->versions))
            json_object_set_new(line, "history", history_open(ledger, next->versions));
        rows_free(next->versions);
        write_line(out, line);
    }
    piece->count = 0;
    piece->versions = 0;
}

static void add_record(struct ledger *ledger, struct piece *piece, struct line line,
                       struct spool *out)
{
    piece->lines[piece->count] = line;
    history_send_read(ledger, line.record, &piece->lines[piece->count++].versions);
    if (line.record->action != ACTION_CREATED)
        piece->versions += MIN(line.record->version, HISTORY_LIMIT) - 1;
    if (piece->versions >= PIECE_VERSIONS)
        write_piece(ledger, piece, out);
}

/* With a kind, its records. Without, those of every kind that is no parent. Returns how many. */
static int64_t write_records(struct ledger *ledger, const struct kind *kind, struct spool *out)
{
    int64_t count = 0;
    int64_t since = 0;
    auto_free struct piece *piece = memory_zeroed(1, sizeof *piece);
    for (bool more = true; more && !ledger_fault(ledger) && !spool_fault(out);) {
        auto_rows page = browse_changes(ledger, kind, since, PAGE_ROWS);
        more = rows_count(page) == PAGE_ROWS;
        for (size_t row = 0; row < rows_count(page); row++) {
            const struct record *record = ledger_read_row(ledger, page, row);
            since = rows_integer(page, row, LISTED_ROW_CHANGE);
            if (record && (kind || !record->kind->reference)) {
                add_record(ledger, piece,
                           (struct line){record, rows_bytes(page, row, LISTED_ROW_DISMISSALS)},
                           out);
                count++;
            }
        }
        write_piece(ledger, piece, out);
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
