#include "files/import/unquoted.h"

#include "base/text.h"
#include "files/import/cells.h"

#include <ctype.h>

enum {
    NOTE_LINES_LIMIT = 1000,
    PIECES_LIMIT = 2000,
};

#define NOWHERE SIZE_MAX

struct mending {
    const struct table *table;
    bool (*take)(const struct row *row, void *context);
    void *context;
    struct row begun; /* The lines so far of a row whose note goes on. */
    struct row mended;
};

static struct bytes trimmed(const struct row *row, size_t column)
{
    return text_trim(row_cell(row, column));
}

static size_t filled_count(const struct row *row)
{
    size_t count = row->count;
    while (count && !trimmed(row, count - 1).size)
        count--;
    return count;
}

/* How many places the scheduled time, which every row has, lies beyond its column. */
static size_t find_shift(const struct table *table, const struct row *row)
{
    size_t scheduled = table->columns[ROLE_SCHEDULED_FOR];
    size_t filled = filled_count(row);
    size_t width = table->dialect.width;
    for (size_t shift = filled > width ? filled - width : 0; scheduled + shift < filled; shift++)
        if (cell_read_time(trimmed(row, scheduled + shift), ORDER_DMY, &(struct cell_time){0}))
            return shift;
    return NOWHERE;
}

/* As 0:00 and 26:30:00 are, and what a spreadsheet makes of them. */
static bool is_duration(struct bytes cell)
{
    return cell.size >= 3 && isdigit((unsigned char)cell.data[*cell.data == '-']) &&
           memchr(cell.data, ':', cell.size) && !memchr(cell.data, '/', cell.size) &&
           cell.size <= strlen("12:00:00 AM");
}

static bool is_shown_time(struct bytes cell)
{
    return cell_read_time(cell, ORDER_DMY, &(struct cell_time){0}) ||
           cell_read_time(cell, ORDER_MDY, &(struct cell_time){0});
}

/* How many of the `shift` further pieces lie before the note. */
static size_t shift_before_note(const struct table *table, const struct row *row, size_t shift)
{
    if (table->columns[ROLE_NOTE] == NO_COLUMN)
        return shift;
    for (size_t before = 0; before <= shift; before++)
        if (is_duration(trimmed(row, table->columns[ROLE_DURATION] + before)))
            return before;
    return NOWHERE;
}

/* And how many of those in the name and the amount. The rest are in the tags. */
static size_t shift_before_taken(const struct table *table, const struct row *row, size_t shift)
{
    size_t taken = table->columns[ROLE_SHOWN_TAKEN];
    if (table->columns[ROLE_SCHEDULED_FOR] == taken + 1)
        return shift;
    for (size_t before = 0; before <= shift; before++)
        if (is_shown_time(trimmed(row, taken + before)))
            return before;
    for (size_t before = shift + 1; before-- > 0;)
        if (!trimmed(row, taken + before).size)
            return before;
    return shift;
}

/* The piece with which the amount starts. People type a space after a semicolon and the app does
 * not, and an amount mostly starts with a digit. */
static size_t find_amount(const struct row *row, size_t first, size_t last)
{
    for (int needs_digit = 0; needs_digit < 2; needs_digit++) {
        size_t found = NOWHERE;
        size_t count = 0;
        for (size_t at = first; at <= last; at++) {
            struct bytes piece = row_cell(row, at);
            bool has_digit = piece.size && isdigit((unsigned char)*piece.data);
            if (first == last || (needs_digit ? has_digit : !bytes_starts_with(piece, " "))) {
                found = at;
                count++;
            }
        }
        if (count == 1)
            return found;
    }
    return NOWHERE;
}

static void add_joined(struct row *out, const struct row *row, size_t first, size_t last)
{
    for (size_t at = first; at <= last; at++) {
        buffer_text(&out->text, at > first ? ";" : "");
        buffer_add(&out->text, row_cell(row, at));
    }
    row_end_cell(out);
}

static bool has_apps_order(const struct table *table)
{
    const size_t *columns = table->columns;
    return columns[ROLE_NAME] == 1 && columns[ROLE_DOSE_TAKEN] == 2 &&
           columns[ROLE_SHOWN_TAKEN] == 3 &&
           (columns[ROLE_NOTE] == NO_COLUMN || columns[ROLE_DURATION] + 1 == columns[ROLE_NOTE]);
}

/* The row itself if it cannot be mended. */
static const struct row *mend(struct mending *mending, const struct row *row, size_t shift)
{
    const struct table *table = mending->table;
    const size_t *columns = table->columns;
    size_t before_note =
        shift && has_apps_order(table) ? shift_before_note(table, row, shift) : NOWHERE;
    if (before_note == NOWHERE)
        return row;
    size_t before_taken = shift_before_taken(table, row, before_note);
    size_t amount = find_amount(row, 2, 2 + before_taken);
    if (amount == NOWHERE)
        return row;
    struct row *out = &mending->mended;
    row_clear(out);
    out->line = row->line;
    for (size_t column = 0, at = 0; column < table->dialect.width; column++) {
        size_t last = column == columns[ROLE_NAME]          ? amount - 1
                      : column <= columns[ROLE_SHOWN_TAKEN] ? column + (column ? before_taken : 0)
                      : column < columns[ROLE_NOTE]         ? column + before_note
                                                            : column + shift;
        add_joined(out, row, at, last);
        at = last + 1;
    }
    return out;
}

/* The first cell of a further line goes on with the last one so far. */
static void add_line(struct row *begun, const struct row *row, size_t count)
{
    if (begun->count) {
        buffer_truncate(&begun->ends, --begun->count * sizeof(size_t));
        for (int64_t line = begun->next_line - 1; line < row->line; line++)
            buffer_char(&begun->text, '\n');
    } else {
        begun->line = row->line;
    }
    for (size_t at = 0; at < count; at++) {
        buffer_add(&begun->text, row_cell(row, at));
        row_end_cell(begun);
    }
    begun->next_line = row->next_line;
    begun->unterminated = row->unterminated;
}

static bool give_begun(struct mending *mending, size_t shift)
{
    struct row *begun = &mending->begun;
    bool goes_on =
        !begun->count ||
        mending->take(shift == NOWHERE ? begun : mend(mending, begun, shift), mending->context);
    row_clear(begun);
    return goes_on;
}

/* Without reading a time, since nearly every row is. */
static bool is_plain(const struct table *table, const struct row *row)
{
    struct bytes due = row_cell(row, table->columns[ROLE_SCHEDULED_FOR]);
    return row->count == table->dialect.width && due.size == strlen("2026-03-01T07:00:00Z") &&
           due.data[due.size - 1] == 'Z';
}

static bool take_line(const struct row *row, void *context)
{
    struct mending *mending = context;
    const struct table *table = mending->table;
    struct row *begun = &mending->begun;
    size_t shift = is_plain(table, row) ? 0 : find_shift(table, row);
    bool ends_begun = shift != NOWHERE || row->line - begun->line > NOTE_LINES_LIMIT ||
                      begun->count > PIECES_LIMIT || is_shown_time(trimmed(row, 0));
    if (ends_begun && !give_begun(mending, NOWHERE))
        return false;
    if (shift != NOWHERE)
        return mending->take(mend(mending, row, shift), mending->context);
    size_t note = table->columns[ROLE_NOTE];
    if (!begun->count && (note == NO_COLUMN || row->count <= note))
        return mending->take(row, mending->context);
    size_t filled = filled_count(row);
    add_line(begun, row, begun->count || filled > note ? filled : note + 1);
    shift = find_shift(table, begun);
    if (shift == NOWHERE)
        return true;
    begun->unterminated = false;
    return give_begun(mending, shift);
}

int64_t unquoted_read(const struct table *table, bool (*take)(const struct row *row, void *context),
                      void *context)
{
    struct mending mending = {table, take, context};
    int64_t broken =
        sheet_read(table->body, table->body_line, &table->dialect, take_line, &mending);
    give_begun(&mending, NOWHERE);
    row_free(&mending.begun);
    row_free(&mending.mended);
    return broken;
}
