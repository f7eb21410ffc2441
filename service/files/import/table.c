#include "files/import/table.h"

#include "base/text.h"
#include "files/import/cells.h"
#include "files/import/extra_columns.h"
#include "files/import/unquoted.h"

#include <inttypes.h>

static const struct damage too_many_cells = {
    "too_many_cells",
    "The row has more cells than the header. Put quotes around a cell that holds a separator."};
static const struct damage too_few_cells = {"too_few_cells",
                                            "The file ends inside this row. It may be cut off."};

static const struct damage nobody = {"required", "The row does not say whose it is."};

static bool has_text_from(const struct row *row, size_t column)
{
    for (; column < row->count; column++)
        if (text_trim(row_cell(row, column)).size)
            return true;
    return false;
}

/* An export puts an apostrophe before text that a spreadsheet would run or change. */
static struct bytes unescaped(struct bytes cell)
{
    if (bytes_starts_with(cell, "'"))
        return (struct bytes){cell.data + 1, cell.size - 1};
    return text_trim(cell).size ? cell : NO_BYTES;
}

static struct bytes cell_of(const struct table *table, const struct row *row, enum role role)
{
    size_t column = table->columns[role];
    if (column == NO_COLUMN)
        return NO_BYTES;
    struct bytes cell = row_cell(row, column);
    if (table->is_export &&
        (role == ROLE_NOTE || role == ROLE_DOSE_TAKEN || role == ROLE_MEDICATION_DOSE))
        return unescaped(cell);
    cell = text_trim(cell);
    if (table->is_export)
        cell = unescaped(cell);
    return cell.size ? cell : NO_BYTES;
}

static const struct damage *damage_of(const struct table *table, const struct row *row)
{
    if (has_text_from(row, table->dialect.width))
        return &too_many_cells;
    return row->unterminated && row->count < table->dialect.width ? &too_few_cells : NULL;
}

static void translate_status(const struct table *table, struct cells *cells)
{
    struct bytes cell = cells->of[ROLE_STATUS];
    auto_free char *word = cell_keyword(cell.data ? cell : bytes_from(""));
    if (json_has(table->status_words, word))
        cells->of[ROLE_STATUS] = json_get_bytes(table->status_words, word);
}

static void settle_person(const struct table *table, struct cells *cells)
{
    auto_free char *person = cells->of[ROLE_PERSON].size ? text_fold(cells->of[ROLE_PERSON]) : NULL;
    if (!person)
        cells->damage = &nobody;
    else if (strcmp(person, table->person) != 0)
        cells->sort = SORT_OTHER_PERSON;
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
static bool is_measured(struct bytes cell, const struct value_column *meaning)
{
    if (meaning->keeps_zero)
        return cell.size && !bytes_equal(cell, bytes_from("-")) &&
               !bytes_equal(cell, bytes_from("--"));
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
        cells->of[ROLE_UNIT] =
            is_weight && !meaning->unit ? weight_unit : bytes_from(meaning->unit);
        cells->of[ROLE_AMOUNT] = text_trim(row_cell(row, table->values[i].column));
        cells->unit_source = meaning->unit_source;
        if (is_measured(cells->of[ROLE_AMOUNT], meaning))
            goes_on = reading->take(cells, reading->context);
    }
    return goes_on;
}

static bool take_row(const struct row *row, void *context)
{
    const struct reading *reading = context;
    const struct table *table = reading->table;
    struct cells cells = {table->layout, row->line, table->layout->sort};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        cells.of[role] = cell_of(table, row, role);
    if (*table->header_unit && cells.of[ROLE_AMOUNT].size && !cells.of[ROLE_UNIT].size)
        cells.of[ROLE_UNIT] = bytes_from(table->header_unit);
    if (table->status_words)
        translate_status(table, &cells);
    cells.damage = damage_of(table, row);
    if (!cells.damage && table->person)
        settle_person(table, &cells);
    if (cells.damage || cells.sort == SORT_OTHER_PERSON)
        return reading->take(&cells, reading->context);
    settle_sort(&cells);
    return table->value_count ? take_values(reading, row, &cells)
                              : reading->take(&cells, reading->context);
}

static int64_t read_rows(const struct table *table, bool (*take)(const struct row *, void *),
                         void *context)
{
    return table->layout->quotes_nothing
               ? unquoted_read(table, take, context)
               : sheet_read(table->body, table->body_line, &table->dialect, take, context);
}

void table_read(const struct table *table, cells_taker *take, void *context)
{
    read_rows(table, take_row, &(struct reading){table, take, context});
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

static bool settle_quotes(struct table *table, struct issues *issues)
{
    bool quotes_nothing = table->layout->quotes_nothing;
    struct dialect *dialect = &table->dialect;
    dialect->strict = true;
    dialect->keeps_spaces = quotes_nothing;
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

struct survey {
    const struct table *table;
    struct extra_columns *extras;
};

static bool see_row(const struct row *row, void *context)
{
    const struct survey *survey = context;
    if (!damage_of(survey->table, row))
        extra_columns_see(survey->extras, row);
    return true;
}

bool table_settle(struct table *table, const json_t *parameters, struct issues *issues)
{
    if (!settle_quotes(table, issues))
        return false;
    struct survey survey = {table, extra_columns_new(table)};
    if (survey.extras)
        read_rows(table, see_row, &survey);
    extra_columns_settle(survey.extras, table, parameters, issues);
    extra_columns_free(survey.extras);
    return !issues_count(issues);
}

void table_free(struct table *table)
{
    json_decref(table->headers);
    json_decref(table->ignored);
    mapping_free(&table->mapping);
    free(table->person);
}
