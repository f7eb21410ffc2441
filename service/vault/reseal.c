#include "vault/reseal.h"

#include "base/instant.h"
#include "store/watch.h"

#include <sys/param.h>

enum {
    PAGE_ROWS = 100,
    LOCK_WAIT_MS = 20, /* Shorter than any request waits, so that it is reseal that gives way. */
    CONTENDED_TRIES = 600,
    CONTENDED_PAUSE_US = 100000,
};

/* The position after which the next page starts. */
struct walk {
    enum sealed_table_id table;
    struct buffer owner;
    struct buffer row;
};

static struct walk walk_start(enum sealed_table_id table)
{
    struct walk walk = {.table = table};
    buffer_extend(&walk.owner, 0);
    memset(buffer_extend(&walk.row, sealed_tables[table].row_size), 0,
           sealed_tables[table].row_size);
    return walk;
}

static void walk_free(struct walk *walk)
{
    buffer_free(&walk->owner);
    buffer_free(&walk->row);
}

static struct rows *walk_read(const struct walk *walk, struct db *db)
{
    return db_run(db, sealed_tables[walk->table].cells,
                  PARAMS(param_bytes(buffer_bytes(&walk->owner)),
                         param_bytes(buffer_bytes(&walk->row)), param_integer(PAGE_ROWS)));
}

/* Steps past the page. False if it was the last. */
static bool walk_advance(struct walk *walk, const struct rows *page)
{
    if (rows_count(page) < PAGE_ROWS)
        return false;
    buffer_truncate(&walk->owner, 0);
    buffer_add(&walk->owner, rows_bytes(page, PAGE_ROWS - 1, CELL_ROW_OWNER));
    buffer_truncate(&walk->row, 0);
    buffer_add(&walk->row, rows_bytes(page, PAGE_ROWS - 1, CELL_ROW_ROW_ID));
    return true;
}

/* A row counts as the last of these that is true of any of its cells. */
enum finding {
    FOUND_CURRENT,
    FOUND_OLD,
    FOUND_PLAIN,
    FOUND_CLOSED,
};

/* `out` gets the cell as it is to be stored, which is as it was unless it is old. */
static enum finding reseal_cell(struct vault *vault, const struct cell_place *place,
                                struct bytes cell, const struct reseal_plan *plan,
                                struct buffer *out)
{
    uint32_t active;
    uint32_t id;
    auto_buffer plain = {0};
    vault_active_key(vault, &active);
    enum finding finding = FOUND_OLD;
    if (!cell.data || (cell_key_id(cell, &id) && id == active))
        finding = FOUND_CURRENT;
    else if (cell_is_plain(cell) && !plan->seal_plain)
        finding = FOUND_PLAIN;
    else if (!vault_open(vault, place, cell, &plain))
        finding = FOUND_CLOSED;
    if (finding == FOUND_OLD)
        vault_seal(vault, place, buffer_bytes(&plain), out);
    else if (cell.data)
        buffer_add(out, cell);
    return finding;
}

/* Both cells change in one statement, or a key's constraint would refuse the row in between. */
static enum finding reseal_row(struct vault *vault, struct db *db, enum sealed_table_id table,
                               const struct rows *page, size_t row, const struct reseal_plan *plan,
                               struct rows **swapped)
{
    bool has_label = sealed_tables[table].has_label;
    const struct cell_place place = {table, rows_bytes(page, row, CELL_ROW_OWNER),
                                     rows_bytes(page, row, CELL_ROW_ROW_ID),
                                     rows_bytes(page, row, CELL_ROW_FINGERPRINT)};
    const struct cell_place label_place = cell_place_beside(&place);
    struct bytes cell = rows_bytes(page, row, CELL_ROW_CELL);
    struct bytes label = has_label ? rows_bytes(page, row, LABELLED_ROW_LABEL) : NO_BYTES;
    auto_buffer new_cell = {0};
    auto_buffer new_label = {0};
    enum finding of_cell = reseal_cell(vault, &place, cell, plan, &new_cell);
    enum finding of_label = reseal_cell(vault, &label_place, label, plan, &new_label);
    const struct param values[] = {param_bytes(place.owner), param_bytes(place.row),
                                   param_bytes(cell),        param_bytes(buffer_bytes(&new_cell)),
                                   param_bytes(label),       param_bytes(buffer_bytes(&new_label))};
    enum finding finding = MAX(of_cell, of_label);
    if (of_cell == FOUND_OLD || of_label == FOUND_OLD)
        db_send(db, sealed_tables[table].swap,
                (struct params){values, COUNT(values) - (has_label ? 0 : 2)},
                finding == FOUND_OLD ? swapped : NULL);
    if (finding == FOUND_CLOSED)
        plan->on_failure(sealed_tables[table].name, &place);
    return finding;
}

static bool reseal_page(struct vault *vault, struct db *db, enum sealed_table_id table,
                        const struct rows *page, const struct reseal_plan *plan,
                        struct reseal_counts *total)
{
    struct reseal_counts counts = *total;
    struct rows *swapped[PAGE_ROWS] = {0};
    db_begin(db, LOCK_WAIT_MS);
    for (size_t row = 0; row < rows_count(page); row++) {
        enum finding finding = reseal_row(vault, db, table, page, row, plan, &swapped[row]);
        counts.seen++;
        counts.plain += finding == FOUND_PLAIN;
        counts.failed += finding == FOUND_CLOSED;
    }
    bool committed = db_commit(db);
    for (size_t i = 0; i < PAGE_ROWS; i++) {
        counts.resealed += (int64_t)rows_count(swapped[i]);
        rows_free(swapped[i]);
    }
    if (committed)
        *total = counts;
    return committed;
}

bool reseal_table(struct vault *vault, struct db *db, enum sealed_table_id table,
                  const struct reseal_plan *plan, struct reseal_counts *counts)
{
    CLEANUP(walk_free) struct walk walk = walk_start(table);
    for (int tries = 0;;) {
        auto_rows page = walk_read(&walk, db);
        if (reseal_page(vault, db, table, page, plan, counts)) {
            tries = 0;
            plan->on_page(sealed_tables[table].name, counts);
            if (!walk_advance(&walk, page))
                return true;
        } else if (db_failure(db) == DB_CONTENDED && ++tries < CONTENDED_TRIES) {
            db_recover(db);
            watch_backends(db);
            db_recover(db);
            sleep_us(CONTENDED_PAUSE_US);
        } else {
            return false;
        }
    }
}
