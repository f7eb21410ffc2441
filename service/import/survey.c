#include "import/survey.h"

#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    HEADER_SEARCH_BYTES = 1 << 15
};

struct search {
    const char *format; /* NULL for any. */
    bool by_place;      /* Take the columns where the layout has them, whatever they are called. */
    struct bytes text;
    struct table *table;
    bool repeats_column;
};

static bool has_suffix(const char *word, const char *suffix)
{
    return strlen(word) >= strlen(suffix) && !strcmp(word + strlen(word) - strlen(suffix), suffix);
}

static bool match_names(struct search *search, const struct layout *layout, char **words,
                        size_t count)
{
    size_t *columns = search->table->columns;
    search->repeats_column = false;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        columns[role] = NO_COLUMN;
        for (size_t i = 0; layout->columns[role].header && i < count; i++) {
            if (strcmp(words[i], layout->columns[role].header) != 0)
                continue;
            search->repeats_column |= columns[role] != NO_COLUMN;
            columns[role] = i;
        }
        if (layout->columns[role].required && columns[role] == NO_COLUMN)
            return false;
    }
    return columns[ROLE_TAKEN_AT] != NO_COLUMN || columns[ROLE_SCHEDULED_FOR] != NO_COLUMN;
}

static bool match_places(struct search *search, const struct layout *layout, char **words,
                         size_t count)
{
    search->repeats_column = false;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        size_t column = layout->columns[role].place - 1;
        search->table->columns[role] = column;
        if (layout->columns[role].required && (column >= count || !*words[column]))
            return false;
        bool is_time = role == ROLE_TAKEN_AT || role == ROLE_SCHEDULED_FOR;
        /* A time column's header has no digit at its start. If it had, it would be a dose. */
        if (is_time && (column >= count || strchr("0123456789", *words[column]) ||
                        (!search->by_place &&
                         !(layout->time_suffix && has_suffix(words[column], layout->time_suffix)))))
            return false;
    }
    return true;
}

static bool try_header(const struct row *row, void *context)
{
    struct search *search = context;
    struct table *table = search->table;
    auto_free char **words = memory_zeroed(row->count, sizeof *words);
    for (size_t i = 0; i < row->count; i++)
        words[i] = cell_keyword(row_cell(row, i));
    for (const struct layout *layout = layouts; layout->name && !table->layout; layout++)
        if ((!search->format || !strcmp(search->format, layout->name)) &&
            (match_names(search, layout, words, row->count) ||
             match_places(search, layout, words, row->count)))
            table->layout = layout;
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

static bool find_header(struct bytes text, const char *format, struct table *table,
                        struct issues *issues)
{
    struct search search = {format, false, text, table};
    search_header(&search);
    search.by_place = format != NULL;
    if (search.by_place)
        search_header(&search);
    if (!text_trim(text).size)
        issues_add(issues, "", "empty_file", "The file is empty.");
    else if (!table->layout)
        issues_add(
            issues, "format", "unknown_layout",
            "No header row fits a known layout. Semel's own needs the columns medication, and "
            "takenAt or scheduledFor. For an app's export in another language, give the format "
            "parameter. For UTF-16, give the charset parameter of the Content-Type.");
    else if (search.repeats_column)
        issues_add(issues, "", "repeated_column",
                   "The header in line %" PRId64 " names a column twice.", table->body_line - 1);
    return !issues_count(issues);
}

/* Lines are the first on which each thing was seen, or 0. */
struct findings {
    const struct table *table;
    int64_t only_dmy;
    int64_t only_mdy;
    int64_t either_order;
    int64_t wall_time;
    unsigned decimal_marks;
    bool quotes_are_text;
};

static void note_line(int64_t *first, bool seen, const struct row *row)
{
    if (seen && !*first)
        *first = row->line;
}

static void survey_time(struct findings *findings, const struct row *row, struct bytes cell,
                        bool is_dose)
{
    struct cell_time dmy;
    struct cell_time mdy;
    bool reads_dmy = cell_read_time(cell, ORDER_DMY, &dmy);
    bool reads_mdy = cell_read_time(cell, ORDER_MDY, &mdy);
    note_line(&findings->only_dmy, reads_dmy && !reads_mdy, row);
    note_line(&findings->only_mdy, reads_mdy && !reads_dmy, row);
    note_line(&findings->either_order, is_dose && reads_dmy && reads_mdy && dmy.ms != mdy.ms, row);
    note_line(&findings->wall_time,
              is_dose && (reads_dmy ? !dmy.has_offset : reads_mdy && !mdy.has_offset), row);
}

/* In a file that quotes nothing, two stray quotes can pass for one cell that holds whole rows. */
static bool holds_rows(const struct table *table, struct bytes cell)
{
    size_t separators = 0;
    for (size_t i = 0; i < cell.size; i++)
        separators += cell.data[i] == table->dialect.separator;
    return separators + 1 >= table->dialect.width;
}

static bool survey_row(const struct row *row, void *context)
{
    struct findings *findings = context;
    const struct table *table = findings->table;
    bool is_dose = table_is_dose(table, row);
    for (enum role i = 0; i < TIME_ROLES; i++)
        survey_time(findings, row, table_cell(table, row, ROLE_TAKEN_AT + i), is_dose);
    double amount;
    unsigned mark;
    if (cell_read_number(table_cell(table, row, ROLE_AMOUNT), 0, &amount, &mark) == NUMBER_OK)
        findings->decimal_marks |= mark;
    findings->quotes_are_text |= holds_rows(table, table_cell(table, row, ROLE_NOTE)) ||
                                 (table->header_is_bare && row->count > table->dialect.width);
    return true;
}

static void settle_date_order(const struct findings *findings, const json_t *given,
                              struct table *table, struct issues *issues)
{
    bool mdy = given ? json_text_is(given, "mdy") : findings->only_mdy != 0;
    int64_t against = mdy ? findings->only_dmy : findings->only_mdy;
    table->date_order = mdy ? ORDER_MDY : ORDER_DMY;
    if (against)
        issues_add(issues, "dateOrder", "conflicting_date_order",
                   "The date in line %" PRId64 " can only be %s, and %s says otherwise.", against,
                   mdy ? "dmy" : "mdy", given ? "the dateOrder parameter" : "another line");
    else if (!given && findings->either_order && !findings->only_dmy && !findings->only_mdy)
        issues_add(issues, "dateOrder", "required",
                   "The date in line %" PRId64
                   " reads both day first and month first. Add the parameter dateOrder=dmy or "
                   "dateOrder=mdy.",
                   findings->either_order);
}

bool survey_file(struct bytes text, const json_t *parameters, struct table *out,
                 struct issues *issues)
{
    *out = (struct table){0};
    if (!find_header(text, json_get_text(parameters, "format"), out, issues))
        return false;
    out->dialect.strict = true;
    out->dialect.keeps_spaces = out->layout->quotes_nothing;
    out->dialect.open_column = out->layout->quotes_nothing ? out->columns[ROLE_NOTE] : NO_COLUMN;
    struct findings findings = {out};
    int64_t broken = sheet_read(out->body, out->body_line, &out->dialect, survey_row, &findings);
    /* Such a file has quotes only once a spreadsheet has saved it again. */
    if (out->layout->quotes_nothing && (broken || findings.quotes_are_text)) {
        out->dialect.quoted = false;
        findings = (struct findings){out};
        broken = sheet_read(out->body, out->body_line, &out->dialect, survey_row, &findings);
    }
    if (broken) {
        issues_add(issues, "", "broken_quotes",
                   "The row in line %" PRId64
                   " has a stray or unclosed quote. Put quotes around the whole cell, and "
                   "double each quote inside it.",
                   broken);
        return false;
    }
    settle_date_order(&findings, json_object_get(parameters, "dateOrder"), out, issues);
    if (findings.wall_time && !json_object_get(parameters, "timeZone"))
        issues_add(issues, "timeZone", "required",
                   "The time in line %" PRId64
                   " has no offset. Add the parameter timeZone, such as timeZone=Europe/Berlin.",
                   findings.wall_time);
    /* Semicolons are the separator where the comma is the decimal mark, and the point groups. */
    unsigned usual = out->dialect.separator == ';' ? 0 : MARK_POINT;
    out->decimal_marks = findings.decimal_marks ? findings.decimal_marks : usual;
    if (out->decimal_marks == (MARK_POINT | MARK_COMMA))
        out->decimal_marks = 0;
    return !issues_count(issues);
}
