/* Finds the header of a CSV file, its separator and its layout. */
#include "base/text.h"
#include "files/import/cells.h"
#include "files/import/questions.h"
#include "files/import/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
    HEADER_SEARCH_BYTES = 1 << 15,
    /* Of export_columns, so that another program's "Record ID" does not pass for Semel's. */
    EXPORT_COLUMNS_NEEDED = 4,
};

struct search {
    const char *format; /* NULL for any. */
    bool by_place;      /* Take the columns where the layout has them, whatever they are called. */
    struct bytes text;
    struct table *table;
    bool repeats_column;

    /* The row that is being tried, as keywords. */
    char **words;
    size_t count;
    size_t mapped[MAPPED_COLUMNS_LIMIT]; /* The column of each header in the mapping. */

    json_t *likeliest; /* The cells of the row that is most like a header, and its line. */
    int64_t likeliest_line;
    size_t likeliest_words;
};

static bool has_suffix(const char *word, const char *suffix)
{
    return strlen(word) >= strlen(suffix) && !strcmp(word + strlen(word) - strlen(suffix), suffix);
}

static size_t find_column(const struct search *search, const char *headers, bool *is_repeated)
{
    size_t found = NO_COLUMN;
    for (const char *at = headers; at && *at && found == NO_COLUMN; at += *at == '|') {
        struct bytes header = {at, strcspn(at, "|")};
        for (size_t i = 0; i < search->count; i++) {
            if (!bytes_equal(bytes_from(search->words[i]), header))
                continue;
            *is_repeated |= found != NO_COLUMN;
            found = i;
        }
        at += header.size;
    }
    return found;
}

/* A table of measurements has its types and values where one of doses has names and amounts. */
static enum role role_in(const struct layout *layout, enum role role)
{
    if (layout->sort != SORT_MEASUREMENT)
        return role;
    return role == ROLE_OTHER_TYPE ? ROLE_NAME : role == ROLE_OTHER_VALUE ? ROLE_AMOUNT : role;
}

static size_t mapped_column(const struct search *search, const struct layout *layout,
                            enum role role)
{
    const struct mapping *mapping = &search->table->mapping;
    for (size_t i = 0; i < mapping->count; i++)
        if (role_in(layout, mapping->columns[i].role) == role)
            return search->mapped[i];
    return NO_COLUMN;
}

static bool match_names(struct search *search, const struct layout *layout)
{
    size_t *columns = search->table->columns;
    search->repeats_column = false;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        bool is_repeated = false;
        columns[role] = find_column(search, layout->columns[role].headers, &is_repeated);
        if (layout->columns[role].required && columns[role] == NO_COLUMN &&
            (!layout->takes_mapping || mapped_column(search, layout, role) == NO_COLUMN))
            return false;
        /* Otherwise the first of the two is an extra column, and is judged as one. */
        search->repeats_column |=
            is_repeated && (role <= ROLE_DURATION || layout->day_may_be_midnight);
    }
    return true;
}

/* Then a column is missing, and the rest have moved up. */
static bool names_another_role(const struct layout *layout, enum role role, const char *word)
{
    for (enum role other = 0; other < ROLE_COUNT; other++)
        if (other != role && layout_word_in(bytes_from(word), layout->columns[other].headers))
            return true;
    return false;
}

static bool match_places(struct search *search, const struct layout *layout)
{
    char **words = search->words;
    search->repeats_column = false;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        size_t column = layout->columns[role].place - 1;
        search->table->columns[role] = column;
        if (layout->columns[role].required && (column >= search->count || !*words[column]))
            return false;
        if (role == ROLE_NAME && column < search->count &&
            names_another_role(layout, role, words[column]))
            return false;
        bool is_time = role == ROLE_TAKEN_AT || role == ROLE_SCHEDULED_FOR;
        /* A time column's header has no digit at its start. If it had, it would be a dose. */
        if (is_time && (column >= search->count || strchr("0123456789", *words[column]) ||
                        (!search->by_place &&
                         !(layout->time_suffix && has_suffix(words[column], layout->time_suffix)))))
            return false;
    }
    return true;
}

static const struct layout *match_layout(struct search *search)
{
    for (const struct layout *layout = layouts; layout->name; layout++) {
        if (search->format && strcmp(search->format, layout->name) != 0)
            continue;
        bool has_values = search->table->mapping.has_values;
        if (has_values && !layout->values)
            continue;
        search->table->has_columns_by_place = false;
        if (match_names(search, layout))
            return layout;
        if ((search->table->has_columns_by_place = match_places(search, layout)))
            return layout;
        /* By width alone, a narrower layout of the app would fit too much. */
        if (search->by_place)
            break;
    }
    const struct layout *mapped = &layout_mapped_values;
    bool may_be_mapped = search->table->mapping.has_values &&
                         (!search->format || !strcmp(search->format, mapped->name));
    return may_be_mapped && match_names(search, mapped) ? mapped : NULL;
}

static void find_export_columns(struct search *search)
{
    size_t columns[ROLE_COUNT];
    size_t found = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        columns[role] = find_column(search, export_columns[role].headers, &(bool){false});
        found += columns[role] != NO_COLUMN;
    }
    search->table->is_export =
        columns[ROLE_RECORD_ID] != NO_COLUMN && found >= EXPORT_COLUMNS_NEEDED;
    for (enum role role = 0; role < ROLE_COUNT && search->table->is_export; role++)
        if (columns[role] != NO_COLUMN)
            search->table->columns[role] = columns[role];
}

static void find_value_columns(struct search *search)
{
    struct table *table = search->table;
    for (const struct value_column *value = table->layout->values; value->type; value++) {
        size_t column = find_column(search, value->headers, &search->repeats_column);
        if (column == NO_COLUMN)
            continue;
        table->values[table->value_count].column = column;
        table->values[table->value_count++].meaning = value;
    }
}

/* Returns what stands in brackets at the end of the header, and leaves what is before them. */
static struct bytes take_bracketed(struct bytes *header)
{
    static const char *const brackets[][2] = {{"(", ")"}, {"[", "]"}, {"\uff08", "\uff09"}};
    for (size_t i = 0; header->size && i < COUNT(brackets); i++) {
        size_t size = strlen(brackets[i][0]);
        const char *open = memmem(header->data, header->size, brackets[i][0], size);
        const char *end = header->data + header->size;
        if (!open || (size_t)(end - open) < 2 * size ||
            memcmp(end - size, brackets[i][1], size) != 0)
            continue;
        header->size = (size_t)(open - header->data);
        return text_trim((struct bytes){open + size, (size_t)(end - open) - 2 * size});
    }
    return NO_BYTES;
}

/* A person may state the unit once, as in `Dose (mg)`. */
static void find_amount_with_unit(const struct search *search, const struct row *row)
{
    struct table *table = search->table;
    if (table->layout->values)
        return;
    size_t mapped = mapped_column(search, table->layout, ROLE_AMOUNT);
    for (size_t i = 0; i < row->count && table->columns[ROLE_AMOUNT] == NO_COLUMN; i++) {
        struct bytes name = text_trim(row_cell(row, i));
        struct bytes unit = take_bracketed(&name);
        if (!unit.size || unit.size >= sizeof table->header_unit ||
            memchr(unit.data, ' ', unit.size) ||
            (mapped != NO_COLUMN ? i != mapped
                                 : *search->words[i] == '-' ||
                                       !layout_word_in(name, "amount|quantity|dose|dosage")))
            continue;
        table->columns[ROLE_AMOUNT] = i;
        memcpy(table->header_unit, unit.data, unit.size);
    }
}

/* A column that the mapping names is no other, whatever its header says. */
static bool find_mapped(struct search *search, const struct row *row)
{
    const struct mapping *mapping = &search->table->mapping;
    for (size_t i = 0; i < mapping->count; i++) {
        size_t column = 0;
        while (column < row->count &&
               !mapped_is(&mapping->columns[i], row_cell(row, column), column))
            column++;
        if (column == row->count)
            return false;
        search->mapped[i] = column;
        free(search->words[column]);
        search->words[column] = memory_format("-");
    }
    return true;
}

static void apply_mapping(const struct search *search)
{
    struct table *table = search->table;
    for (size_t i = 0; i < table->mapping.count; i++)
        for (enum role role = 0; role < ROLE_COUNT; role++)
            if (table->columns[role] == search->mapped[i])
                table->columns[role] = NO_COLUMN;
    for (size_t i = 0; i < table->mapping.count; i++) {
        const struct mapped *mapped = &table->mapping.columns[i];
        if (mapped->role != ROLE_COUNT)
            table->columns[role_in(table->layout, mapped->role)] = search->mapped[i];
        if (mapped->role == ROLE_STATUS) {
            table->columns[ROLE_OUTCOME] = NO_COLUMN;
            table->status_words = mapped->words;
        }
        if (!mapped->value.type)
            continue;
        table->values[table->value_count].column = search->mapped[i];
        table->values[table->value_count++].meaning = &mapped->value;
    }
}

static json_t *cells_of(const struct row *row)
{
    json_t *cells = json_array();
    for (size_t i = 0; i < row->count; i++)
        json_array_append_new(cells, json_from_bytes(row_cell(row, i)));
    return cells;
}

static void note_likeness(struct search *search, const struct row *row)
{
    size_t words = 0;
    for (size_t i = 0; i < row->count; i++)
        words += *search->words[i] && !isdigit((unsigned char)*search->words[i]);
    if (words < 2 || words <= search->likeliest_words)
        return;
    json_decref(search->likeliest);
    search->likeliest = cells_of(row);
    search->likeliest_line = row->line;
    search->likeliest_words = words;
}

static bool try_header(const struct row *row, void *context)
{
    struct search *search = context;
    struct table *table = search->table;
    auto_free char **words = search->words = memory_zeroed(row->count, sizeof *words);
    search->count = row->count;
    for (size_t i = 0; i < row->count; i++)
        words[i] = cell_keyword(row_cell(row, i));
    note_likeness(search, row);
    table->layout = find_mapped(search, row) ? match_layout(search) : NULL;
    if (table->layout && table->layout->is_own)
        find_export_columns(search);
    if (table->layout && table->layout->day_may_be_midnight)
        find_amount_with_unit(search, row);
    if (table->layout && table->layout->values)
        find_value_columns(search);
    if (table->layout) {
        apply_mapping(search);
        table->headers = cells_of(row);
    }
    for (size_t i = 0; i < row->count; i++)
        free(words[i]);
    table->body =
        (struct bytes){search->text.data + row->end_offset, search->text.size - row->end_offset};
    table->body_line = row->next_line;
    table->dialect.width = row->count;
    /* A spreadsheet pads the header to the width of a row whose note has spilled. */
    while (table->layout && table->layout->quotes_nothing &&
           !row_cell(row, table->dialect.width - 1).size)
        table->dialect.width--;
    table->header_is_bare = table->dialect.separator == ';' && table->dialect.width == row->count &&
                            !memchr(search->text.data, '"', row->end_offset);
    return !table->layout;
}

static void search_header(struct search *search)
{
    struct bytes start = {search->text.data, MIN(search->text.size, HEADER_SEARCH_BYTES)};
    struct table *table = search->table;
    for (const char *separator = ",;\t|"; *separator && !table->layout; separator++) {
        table->dialect = (struct dialect){*separator, .quoted = true};
        sheet_read(start, 1, &table->dialect, try_header, search);
    }
}

/* So that a program can ask what each column is. */
static void offer_mapping(const struct search *search, json_t *issue)
{
    question_complete(issue, search->likeliest_line);
    if (!search->likeliest)
        return;
    json_t *columns = json_array();
    for (size_t i = 0; i < json_array_size(search->likeliest) && i < MAPPED_COLUMNS_LIMIT; i++)
        json_array_append_new(columns,
                              mapping_name(json_text(json_array_get(search->likeliest, i)), i));
    json_object_set_new(issue, "columns", columns);
    json_object_set_new(issue, "fields", mapping_choices());
}

static const char *find_missing_header(const struct search *search)
{
    const struct mapping *mapping = &search->table->mapping;
    for (size_t i = 0; i < mapping->count; i++) {
        bool is_there = false;
        for (size_t at = 0; at < json_array_size(search->likeliest); at++)
            is_there |= mapped_is(&mapping->columns[i],
                                  json_text(json_array_get(search->likeliest, at)), at);
        if (!is_there)
            return mapping->columns[i].header;
    }
    return NULL;
}

static void refuse_layout(const struct search *search, struct issues *issues)
{
    const char *missing = find_missing_header(search);
    json_t *issue;
    if (missing) {
        issue = issues_add(issues, "mapping", "unknown_column",
                           "The mapping names a column that the header lacks.");
        json_object_set_new(issue, "column", json_string(missing));
    } else if (search->table->mapping.count) {
        issue = issues_add(issues, "mapping", "unknown_layout",
                           "Doses need the fields medication and date. Measurements need date, and "
                           "a type and unit for each column of values, or else type and value.");
    } else if (search->format) {
        issue = issues_add(issues, "format", "unknown_layout",
                           "No header row has the columns of the format %s, by name or by place. "
                           "Try without the format parameter. For UTF-16, give the charset "
                           "parameter of the Content-Type.",
                           search->format);
    } else {
        issue = issues_add(
            issues, "format", "unknown_layout",
            "No header row fits a known layout. Semel's own needs the columns medication, and "
            "takenAt, scheduledFor or date and time; or type, value and measuredAt. For any other "
            "table, say what its columns are in the mapping parameter. For an app's export in "
            "another language, give the format parameter. For UTF-16, give the charset parameter "
            "of the Content-Type.");
    }
    offer_mapping(search, issue);
}

bool table_find_header(struct bytes text, const json_t *parameters, struct table *out,
                       struct issues *issues)
{
    *out = (struct table){.ignored = json_array()};
    if (!mapping_read(json_get_bytes(parameters, "mapping"), &out->mapping, issues))
        return false;
    struct search search = {json_get_text(parameters, "format"), false, text, out};
    search_header(&search);
    search.by_place = out->found_by_place = search.format && !out->layout;
    if (search.by_place)
        search_header(&search);
    if (!text_trim(text).size)
        issues_add(issues, "", "empty_file", "The file is empty.");
    else if (!out->layout)
        refuse_layout(&search, issues);
    else if (search.repeats_column)
        issues_add(issues, "", "repeated_column",
                   "The header in line %" PRId64 " names a column twice.", out->body_line - 1);
    json_decref(search.likeliest);
    return !issues_count(issues);
}
