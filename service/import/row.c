#include "import/layout.h"

#include "base/text.h"
#include "identity/guard.h"

const char *role_field(enum role role)
{
    static const char *const fields[ROLE_COUNT] = {"medicationName", "takenAt", "scheduledFor",
                                                   "outcome",        "amount",  "unit",
                                                   "doseTaken",      "note",    "externalId"};
    return fields[role];
}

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

struct bytes table_cell(const struct table *table, const struct row *row, enum role role)
{
    size_t column = table->columns[role];
    if (column != NO_COLUMN && column > table->dialect.open_column)
        column += spilled_cells(table, row);
    return text_trim(row_cell(row, column));
}

bool table_is_dose(const struct table *table, const struct row *row)
{
    if (!table->layout->dose_type)
        return true;
    auto_free char *type = cell_keyword(table_cell(table, row, ROLE_ROW_TYPE));
    return !strcmp(type, table->layout->dose_type);
}

static void set_text(json_t *entry, enum role role, struct bytes text)
{
    if (text.size)
        json_object_set_new_nocheck(entry, role_field(role), json_from_bytes(text));
}

static void read_note(const struct table *table, const struct row *row, json_t *entry)
{
    size_t column = table->columns[ROLE_NOTE];
    auto_buffer note = {0};
    buffer_add(&note, row_cell(row, column));
    for (size_t i = 1, spilled = spilled_cells(table, row); i <= spilled; i++) {
        buffer_char(&note, ';');
        buffer_add(&note, row_cell(row, column + i));
    }
    set_text(entry, ROLE_NOTE, text_trim(buffer_bytes(&note)));
}

static void read_amount(const struct table *table, const struct row *row, struct dose_row *dose)
{
    struct bytes cell = table_cell(table, row, ROLE_AMOUNT);
    struct bytes unit = table_cell(table, row, ROLE_UNIT);
    if (!cell.size)
        return;
    if (cell.size > unit.size &&
        bytes_equal((struct bytes){cell.data + cell.size - unit.size, unit.size}, unit) &&
        unit.size && !strchr("0123456789.,", *unit.data))
        cell = text_trim((struct bytes){cell.data, cell.size - unit.size});
    double amount;
    unsigned mark;
    enum number_verdict verdict = cell_read_number(cell, table->decimal_marks, &amount, &mark);
    if (verdict == NUMBER_OK)
        json_object_set_new_nocheck(dose->entry, "amount", json_real(amount));
    else if (verdict == NUMBER_AMBIGUOUS)
        issues_add(&dose->issues, "amount", "ambiguous_number",
                   "Its mark may be a decimal or a thousands mark. Write it as in 1250 or 1.25.");
    else
        issues_add(&dose->issues, "amount", "invalid_type",
                   "Must be a plain number, such as 1.5 or 1,5.");
}

static const char *outcome_of(const struct table *table, const struct row *row)
{
    const struct layout *layout = table->layout;
    if (layout->untimed_is_missed)
        return table_cell(table, row, ROLE_TAKEN_AT).size ? "taken" : "missed";
    struct bytes cell = table_cell(table, row, ROLE_OUTCOME);
    auto_free char *word = cell_keyword(cell);
    for (size_t i = 0; layout->outcomes[i].word && (*word || !cell.size); i++)
        if (!strcmp(word, layout->outcomes[i].word))
            return layout->outcomes[i].outcome;
    return NULL;
}

static void read_outcome_and_times(const struct table *table, const struct row *row,
                                   struct dose_row *dose)
{
    for (enum role i = 0; i < TIME_ROLES; i++) {
        struct bytes cell = table_cell(table, row, ROLE_TAKEN_AT + i);
        dose->has_time[i] = cell_read_time(cell, table->date_order, &dose->times[i]);
        if (cell.size && !dose->has_time[i])
            issues_add(&dose->issues, role_field(ROLE_TAKEN_AT + i), "invalid_time",
                       "Must be a date with a time of day, such as 2026-03-01 08:00.");
    }
    const char *outcome = outcome_of(table, row);
    if (!outcome) {
        issues_add(&dose->issues, "outcome", "invalid_choice",
                   "The status is none that the %s layout has.", table->layout->name);
        return;
    }
    set_text(dose->entry, ROLE_OUTCOME, bytes_from(outcome));
    if (table->layout->time_is_of_answer && strcmp(outcome, "taken") != 0) {
        if (!dose->has_time[1])
            dose->times[1] = dose->times[0];
        dose->has_time[1] |= dose->has_time[0];
        dose->has_time[0] = false;
    }
}

static bool has_shifted(const struct table *table, const struct row *row)
{
    size_t spilled = spilled_cells(table, row);
    struct bytes duration = table_cell(table, row, ROLE_DURATION);
    return has_text_from(row, table->dialect.width + spilled) ||
           (spilled && !memchr(duration.data, ':', duration.size));
}

void table_read_row(const struct table *table, const struct row *row, struct dose_row *out)
{
    *out = (struct dose_row){.line = row->line, .entry = json_object(), .is_dose = true};
    if (has_shifted(table, row)) {
        issues_add(&out->issues, "", "too_many_cells",
                   "The row has more cells than the header. Put quotes around a cell that holds a "
                   "separator.");
        return;
    }
    if (row->unterminated && row->count < table->dialect.width) {
        issues_add(&out->issues, "", "too_few_cells",
                   "The file ends inside this row. It may be cut off.");
        return;
    }
    out->is_dose = table_is_dose(table, row);
    if (!out->is_dose)
        return;
    struct bytes name = table_cell(table, row, ROLE_MEDICATION);
    if (!name.size || (*name.data == '#' && guard_classify(name) != SHAPE_STABLE))
        issues_add(&out->issues, role_field(ROLE_MEDICATION), "required",
                   "The row names no medication.");
    set_text(out->entry, ROLE_MEDICATION, name);
    set_text(out->entry, ROLE_UNIT, table_cell(table, row, ROLE_UNIT));
    set_text(out->entry, ROLE_DOSE_TAKEN, table_cell(table, row, ROLE_DOSE_TAKEN));
    set_text(out->entry, ROLE_EXTERNAL_ID, table_cell(table, row, ROLE_EXTERNAL_ID));
    read_note(table, row, out->entry);
    read_amount(table, row, out);
    read_outcome_and_times(table, row, out);
}

void dose_row_free(struct dose_row *dose)
{
    json_decref(dose->entry);
    issues_free(&dose->issues);
}
