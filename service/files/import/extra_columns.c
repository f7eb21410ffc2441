#include "files/import/extra_columns.h"

#include "base/text.h"
#include "files/import/cells.h"
#include "files/import/column_sense.h"
#include "files/import/questions.h"
#include "files/import/words.h"

#include <ctype.h>

enum {
    VALUES_SHOWN = 8,
    PART_OF_DAY_LIMIT = 16,
};

struct extra_columns {
    size_t day, clock; /* The columns that have a row's time. */
    size_t count;
    struct column_values columns[];
};

static bool is_read(const struct table *table, size_t column)
{
    if (column == table->columns[ROLE_OTHER_TYPE] && table->columns[ROLE_OTHER_VALUE] == NO_COLUMN)
        return false;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (table->columns[role] == column)
            return true;
    for (size_t i = 0; i < table->value_count; i++)
        if (table->values[i].column == column)
            return true;
    return false;
}

static struct bytes header_of(const struct table *table, size_t column)
{
    return json_text(json_array_get(table->headers, column));
}

static bool is_mapped(const struct table *table, size_t column)
{
    for (size_t i = 0; i < table->mapping.count; i++)
        if (mapped_is(&table->mapping.columns[i], header_of(table, column), column))
            return true;
    return false;
}

/* In another language only their place tells them. */
static bool is_the_apps(const struct table *table, size_t column)
{
    const struct layout *layout = table->layout;
    return (table->has_columns_by_place && column < layout->width) ||
           layout_word_in(header_of(table, column), layout->passes_over);
}

/* Where a sheet has no column for the outcome, people write it into these. */
static bool is_free_text(const struct table *table, size_t column)
{
    return table->layout->is_own && !table->is_export &&
           (column == table->columns[ROLE_NOTE] || column == table->columns[ROLE_DOSE_TAKEN] ||
            column == table->columns[ROLE_AMOUNT]);
}

/* Of the columns that are read, these need a look at their values too. */
static bool is_watched(const struct table *table, size_t column)
{
    return column == table->columns[ROLE_PERSON] || is_free_text(table, column) ||
           (table->layout->taken_unless_denied &&
            (column == table->columns[ROLE_STATUS] || column == table->columns[ROLE_TICK]));
}

struct extra_columns *extra_columns_new(const struct table *table)
{
    size_t width = json_array_size(table->headers);
    struct extra_columns *extras =
        memory_zeroed(1, sizeof *extras + width * sizeof *extras->columns);
    extras->day = table->columns[ROLE_TAKEN_AT];
    extras->clock = table->columns[ROLE_TAKEN_CLOCK];
    for (size_t column = 0; column < width; column++)
        if (is_read(table, column) ? is_watched(table, column) : !is_the_apps(table, column))
            extras->columns[extras->count++] = (struct column_values){column, json_object()};
    if (extras->count)
        return extras;
    free(extras);
    return NULL;
}

void extra_columns_free(struct extra_columns *extras)
{
    for (size_t i = 0; extras && i < extras->count; i++)
        json_decref(extras->columns[i].distinct);
    free(extras);
}

/* As `evening` does beside 8:00, and not beside 20:00. */
static bool moves_clock(const struct extra_columns *extras, const struct row *row,
                        struct bytes cell)
{
    if (extras->day == NO_COLUMN || cell.size > PART_OF_DAY_LIMIT ||
        isdigit((unsigned char)*cell.data) || words_half_day(cell, 0) == HALF_UNKNOWN)
        return false;
    struct bytes day = text_trim(row_cell(row, extras->day));
    struct cell_time time;
    bool has_time =
        extras->clock != NO_COLUMN &&
        cell_read_day_and_clock(bytes_from("2000-01-01"), text_trim(row_cell(row, extras->clock)),
                                ORDER_DMY, &time);
    if (!has_time && !cell_read_time(day, ORDER_DMY, &time) &&
        !cell_read_time(day, ORDER_MDY, &time))
        return false;
    int64_t hour = (time.ms + time.offset_ms) % DAY_MS / (60 * MINUTE_MS);
    return hour >= 1 && hour < 12 && words_half_day(cell, hour) == HALF_PM;
}

void extra_columns_see(struct extra_columns *extras, const struct row *row)
{
    for (struct column_values *values = extras->columns; values < extras->columns + extras->count;
         values++) {
        struct bytes cell = text_trim(row_cell(row, values->column));
        column_values_add(values, cell, row->line);
        values->moves_clock = values->moves_clock || (cell.size && moves_clock(extras, row, cell));
    }
}

static json_t *list_values(const struct column_values *values, size_t limit)
{
    json_t *list = json_array();
    const char *folded;
    json_t *value;
    json_object_foreach(values->distinct, folded, value)
        if (json_array_size(list) < limit)
            json_array_append(list, value);
    return list;
}

static void ask_meaning(const struct table *table, const struct column_values *values,
                        const char *suspicion, struct issues *issues)
{
    json_t *issue =
        issues_add(issues, "mapping", "required",
                   "Column %zu may say %s. Map its header to a field, or to \"ignore\", "
                   "in the parameter mapping.",
                   values->column + 1, suspicion);
    question_complete(issue, values->line);
    json_object_set_new(issue, "column",
                        mapping_name(header_of(table, values->column), values->column));
    json_object_set_new(issue, "values", list_values(values, VALUES_SHOWN));
    json_object_set_new(issue, "choices", mapping_choices());
}

static void settle_person(const struct column_values *values, struct table *table,
                          const json_t *parameters, struct issues *issues)
{
    struct bytes given = json_get_bytes(parameters, "person");
    table->person = given.data ? text_fold(given) : NULL;
    if (given.data ? json_has(values->distinct, table->person) || values->has_more
                   : json_object_size(values->distinct) < 2)
        return;
    json_t *issue = issues_add(issues, "person", given.data ? "invalid_choice" : "required",
                               "%s. Say whose to take, in the parameter person.",
                               given.data ? "The file has no rows of that person"
                                          : "The file has the rows of several people");
    question_complete(issue, values->line);
    json_object_set_new(issue, "column",
                        mapping_name(header_of(table, values->column), values->column));
    json_object_set_new(issue, "choices", list_values(values, DISTINCT_LIMIT));
}

static void judge(const struct column_values *values, struct table *table, struct issues *issues)
{
    size_t column = values->column;
    struct column_sense sense = is_mapped(table, column)
                                    ? (struct column_sense){ROLE_COUNT}
                                    : column_sense(table, header_of(table, column), values);
    if (sense.role != ROLE_COUNT && table->columns[sense.role] == NO_COLUMN)
        table->columns[sense.role] = column;
    else if (sense.suspicion)
        ask_meaning(table, values, sense.suspicion, issues);
    else if (values->line || text_trim(header_of(table, column)).size)
        json_array_append_new(table->ignored, mapping_name(header_of(table, column), column));
}

void extra_columns_settle(const struct extra_columns *extras, struct table *table,
                          const json_t *parameters, struct issues *issues)
{
    for (size_t i = 0; extras && i < extras->count; i++) {
        const struct column_values *values = &extras->columns[i];
        size_t column = values->column;
        if (!is_read(table, column))
            judge(values, table, issues);
        if (column == table->columns[ROLE_PERSON])
            settle_person(values, table, parameters, issues);
        else if (column == table->columns[ROLE_STATUS] || column == table->columns[ROLE_TICK])
            table->status_tells |= column_values_vary(values) || is_mapped(table, column);
    }
    /* Last, since any other column may turn out to be the outcome. */
    for (size_t i = 0; extras && i < extras->count; i++) {
        const struct column_values *values = &extras->columns[i];
        const char *suspicion = column_suspicion_of_text(table, values);
        if (suspicion && is_free_text(table, values->column) && !is_mapped(table, values->column))
            ask_meaning(table, values, suspicion, issues);
    }
    if (json_has(parameters, "person") && table->columns[ROLE_PERSON] == NO_COLUMN &&
        !issues_count(issues))
        issues_add(
            issues, "person", "unknown_column",
            "No column says whose a row is. Map one to \"person\" in the parameter mapping.");
}
