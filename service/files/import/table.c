#include "files/import/table.h"

#include "base/text.h"
#include "files/import/cells.h"

#include <inttypes.h>

static const struct damage too_many_cells = {
    "too_many_cells",
    "The row has more cells than the header. Put quotes around a cell that holds a separator."};
static const struct damage too_few_cells = {"too_few_cells",
                                            "The file ends inside this row. It may be cut off."};

static bool has_text_from(const struct row *row, size_t column)
{
    for (; column < row->count; column++)
        if (text_trim(row_cell(row, column)).size)
            return true;
    return false;
}

/* Where the app quotes nothing, each separator in a note moves the later cells one place on, and a
 * spreadsheet saves them where they lie. The scheduled time, which every row has, shows how far. */
static size_t spilled_cells(const struct table *table, const struct row *row)
{
    size_t scheduled = table->columns[ROLE_SCHEDULED_FOR];
    size_t width = table->dialect.width;
    if (scheduled <= table->dialect.open_column || row->count <= width)
        return 0;
    for (size_t spilled = 0; width + spilled <= row->count; spilled++)
        if (cell_read_time(text_trim(row_cell(row, scheduled + spilled)), ORDER_DMY,
                           &(struct cell_time){0}) &&
            !has_text_from(row, width + spilled))
            return spilled;
    return 0;
}

/* An export puts an apostrophe before text that a spreadsheet would run or change. */
static struct bytes unescaped(struct bytes cell)
{
    if (bytes_starts_with(cell, "'"))
        return (struct bytes){cell.data + 1, cell.size - 1};
    return text_trim(cell).size ? cell : NO_BYTES;
}

static struct bytes cell_of(const struct table *table, const struct row *row, enum role role,
                            size_t spilled)
{
    size_t column = table->columns[role];
    if (column == NO_COLUMN)
        return NO_BYTES;
    struct bytes cell = row_cell(row, column + (column > table->dialect.open_column ? spilled : 0));
    if (table->is_export &&
        (role == ROLE_NOTE || role == ROLE_DOSE_TAKEN || role == ROLE_MEDICATION_DOSE))
        return unescaped(cell);
    cell = text_trim(cell);
    if (table->is_export)
        cell = unescaped(cell);
    return cell.size ? cell : NO_BYTES;
}

static struct bytes join_note(const struct table *table, const struct row *row, size_t spilled,
                              struct buffer *note)
{
    for (size_t i = 0; i <= spilled; i++) {
        buffer_text(note, i ? ";" : "");
        buffer_add(note, row_cell(row, table->columns[ROLE_NOTE] + i));
    }
    return text_trim(buffer_bytes(note));
}

static const struct damage *damage_of(const struct table *table, const struct row *row,
                                      const struct cells *cells, size_t spilled)
{
    struct bytes duration = cells->of[ROLE_DURATION];
    if (has_text_from(row, table->dialect.width + spilled) ||
        (spilled && !(duration.size && memchr(duration.data, ':', duration.size))))
        return &too_many_cells;
    return row->unterminated && row->count < table->dialect.width ? &too_few_cells : NULL;
}

static void settle_sort(struct cells *cells)
{
    const struct layout *layout = cells->layout;
    struct bytes *of = cells->of;
    if (!of[ROLE_NAME].size && of[ROLE_OTHER_TYPE].size && of[ROLE_OTHER_VALUE].size) {
        cells->sort = SORT_MEASUREMENT;
        of[ROLE_NAME] = of[ROLE_OTHER_TYPE];
        of[ROLE_AMOUNT] = of[ROLE_OTHER_VALUE];
        if (of[ROLE_OTHER_TIME].size)
            of[ROLE_TAKEN_AT] = of[ROLE_OTHER_TIME];
    } else if (layout->dose_types && !layout_word_in(of[ROLE_ROW_TYPE], layout->dose_types)) {
        bool is_measurement = layout_word_in(of[ROLE_ROW_TYPE], layout->measurement_types);
        cells->sort = is_measurement ? SORT_MEASUREMENT : SORT_NO_DOSE;
    }
}

struct reading {
    const struct table *table;
    cells_taker *take;
    void *context;
};

/* The app writes 0 for what was not measured. */
static bool is_measured(struct bytes cell)
{
    double value;
    return cell.size &&
           (cell_read_number(cell, MARK_POINT | MARK_COMMA, &value, &(unsigned){0}) != NUMBER_OK ||
            value != 0);
}

static bool take_values(const struct reading *reading, const struct row *row, struct cells *cells)
{
    const struct table *table = reading->table;
    struct bytes weight_unit = cells->of[ROLE_UNIT];
    bool goes_on = true;
    for (size_t i = 0; i < table->value_count && goes_on; i++) {
        const struct value_column *meaning = table->values[i].meaning;
        cells->of[ROLE_NAME] = bytes_from(meaning->type);
        bool is_weight = table->values[i].column == table->columns[ROLE_AMOUNT];
        cells->of[ROLE_UNIT] = is_weight ? weight_unit : bytes_from(meaning->unit);
        cells->of[ROLE_AMOUNT] = text_trim(row_cell(row, table->values[i].column));
        cells->unit_source = meaning->unit_source;
        if (is_measured(cells->of[ROLE_AMOUNT]))
            goes_on = reading->take(cells, reading->context);
    }
    return goes_on;
}

static bool take_row(const struct row *row, void *context)
{
    const struct reading *reading = context;
    const struct table *table = reading->table;
    struct cells cells = {table->layout, row->line, table->layout->sort};
    size_t spilled = spilled_cells(table, row);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        cells.of[role] = cell_of(table, row, role, spilled);
    if (*table->header_unit && cells.of[ROLE_AMOUNT].size && !cells.of[ROLE_UNIT].size)
        cells.of[ROLE_UNIT] = bytes_from(table->header_unit);
    auto_buffer note = {0};
    if (spilled)
        cells.of[ROLE_NOTE] = join_note(table, row, spilled, &note);
    cells.damage = damage_of(table, row, &cells, spilled);
    if (cells.damage)
        return reading->take(&cells, reading->context);
    settle_sort(&cells);
    return table->value_count ? take_values(reading, row, &cells)
                              : reading->take(&cells, reading->context);
}

void table_read(const struct table *table, cells_taker *take, void *context)
{
    sheet_read(table->body, table->body_line, &table->dialect, take_row,
               &(struct reading){table, take, context});
}

struct quoting {
    const struct table *table;
    bool quotes_are_text;
};

/* In a file that quotes nothing, two stray quotes can pass for one cell that holds whole rows. */
static bool holds_rows(const struct table *table, struct bytes cell)
{
    size_t separators = 0;
    for (size_t i = 0; i < cell.size; i++)
        separators += cell.data[i] == table->dialect.separator;
    return separators + 1 >= table->dialect.width;
}

static bool check_quotes(const struct row *row, void *context)
{
    struct quoting *quoting = context;
    const struct table *table = quoting->table;
    quoting->quotes_are_text |= holds_rows(table, row_cell(row, table->columns[ROLE_NOTE])) ||
                                (table->header_is_bare && row->count > table->dialect.width);
    return true;
}

bool table_settle_quotes(struct table *table, struct issues *issues)
{
    bool quotes_nothing = table->layout->quotes_nothing;
    struct dialect *dialect = &table->dialect;
    dialect->strict = true;
    dialect->keeps_spaces = quotes_nothing;
    dialect->open_column = quotes_nothing ? table->columns[ROLE_NOTE] : NO_COLUMN;
    struct quoting quoting = {table};
    int64_t broken = sheet_read(table->body, table->body_line, dialect, check_quotes, &quoting);
    /* Such a file has quotes only once a spreadsheet has saved it again. */
    if (quotes_nothing && (broken || quoting.quotes_are_text))
        dialect->quoted = false;
    else if (broken)
        issues_add(issues, "", "broken_quotes",
                   "The row in line %" PRId64
                   " has a stray or unclosed quote. Put quotes around the whole cell, and "
                   "double each quote inside it.",
                   broken);
    return !issues_count(issues);
}
