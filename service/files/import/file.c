#include "files/import/file.h"

#include "files/import/cycle.h"
#include "files/import/questions.h"
#include "files/import/times.h"

#include <inttypes.h>

struct sorting {
    const struct file *file;
    cells_taker *take;
    void *context;
};

/* An app may also export a reminder to measure that nobody answered. */
static enum sort sort_of(const struct file *file, const struct cells *cells)
{
    const struct word *word =
        cells->damage || cells->sort > SORT_MEASUREMENT
            ? NULL
            : layout_find_word(cells->layout->outcomes, cells->of[ROLE_OUTCOME]);
    if (cells->sort == SORT_DOSE)
        return word && !word->outcome ? SORT_DELETED : SORT_DOSE;
    if (cells->sort == SORT_NO_DOSE || cells->sort == SORT_OTHER_PERSON)
        return cells->sort;
    bool is_answered = !word || !word->outcome || !strcmp(word->outcome, "taken");
    enum sort sort = is_answered ? cells->sort : SORT_NO_MEASUREMENT;
    if (file->layout->sort == SORT_MEASUREMENT || json_get_flag(file->parameters, "measurements"))
        return sort;
    return sort == SORT_MEASUREMENT ? SORT_LEFT_OUT : SORT_NO_DOSE;
}

static bool take_sorted(const struct cells *cells, void *context)
{
    const struct sorting *sorting = context;
    struct cells sorted = *cells;
    sorted.sort = sort_of(sorting->file, cells);
    return sorting->take(&sorted, sorting->context);
}

static bool read_cells(const struct file *file, cells_taker *take, void *context,
                       struct issues *issues)
{
    struct sorting sorting = {file, take, context};
    if (file->is_json)
        return document_read(&file->document, take_sorted, &sorting, issues);
    table_read(&file->table, take_sorted, &sorting);
    return true;
}

void file_read_cells(const struct file *file, cells_taker *take, void *context)
{
    auto_issues none = {0}; /* Opening it has found them. */
    read_cells(file, take, context, &none);
}

/* The parameter that gives the unit, or NULL for a percentage. */
static const char *unit_parameter(const struct file *file, const struct cells *cells)
{
    if (cells->unit_source == UNIT_COMPOSITION)
        return json_text_is(json_object_get(file->parameters, "compositionUnit"), "weight")
                   ? "weightUnit"
                   : NULL;
    if (cells->unit_source == UNIT_LENGTH)
        return "lengthUnit";
    bool is_weight = cells->unit_source == UNIT_WEIGHT ||
                     layout_word_in(cells->of[ROLE_NAME], "weight|bodyweight");
    bool has_other = cells->unit_source == UNIT_ANY && json_has(file->parameters, "unit") &&
                     !json_has(file->parameters, "weightUnit");
    return is_weight && !has_other ? "weightUnit" : "unit";
}

const char *file_given_unit(const struct file *file, const struct cells *cells)
{
    const char *parameter = unit_parameter(file, cells);
    if (!parameter)
        return "%";
    bool is_usable = strcmp(parameter, "unit") != 0 || file->one_type_lacks_unit;
    return is_usable ? json_get_text(file->parameters, parameter) : NULL;
}

/* Lines are the first on which each thing was seen, or 0. */
struct findings {
    const struct file *file;
    int64_t only_dmy;
    int64_t only_mdy;
    int64_t either_order;
    int64_t wall_time;
    unsigned decimal_marks;
    bool clocks_have_points;

    int64_t stated_unit;
    int64_t bare_weight;
    int64_t bare_length;
    int64_t no_percentage;
    int64_t bare_other;
    struct buffer bare_type;
    bool several_bare_types;
};

static void note_line(int64_t *first, bool seen, const struct cells *cells)
{
    if (seen && !*first)
        *first = cells->line;
}

/* A row that is not imported may still show the order of day and month. */
static bool survey_time(struct findings *findings, const struct cells *cells, size_t time)
{
    bool counts = cells->sort == SORT_DOSE || (cells->sort == SORT_MEASUREMENT && !time);
    struct cell_time dmy;
    struct cell_time mdy;
    bool reads_dmy = times_read(cells, time, ORDER_DMY, &dmy);
    bool reads_mdy = times_read(cells, time, ORDER_MDY, &mdy);
    note_line(&findings->only_dmy, reads_dmy && !reads_mdy, cells);
    note_line(&findings->only_mdy, reads_mdy && !reads_dmy, cells);
    note_line(&findings->either_order, counts && reads_dmy && reads_mdy && dmy.ms != mdy.ms, cells);
    note_line(&findings->wall_time,
              counts && !cells->of[ROLE_ZONE].size &&
                  (reads_dmy ? !dmy.has_offset : reads_mdy && !mdy.has_offset),
              cells);
    return reads_dmy || reads_mdy;
}

static void survey_unit(struct findings *findings, const struct cells *cells, bool is_stated)
{
    note_line(&findings->stated_unit, is_stated && !cells->layout->values, cells);
    const char *parameter = is_stated ? NULL : unit_parameter(findings->file, cells);
    if (!parameter)
        return;
    note_line(&findings->bare_weight, !strcmp(parameter, "weightUnit"), cells);
    note_line(&findings->bare_length, !strcmp(parameter, "lengthUnit"), cells);
    if (strcmp(parameter, "unit") != 0)
        return;
    if (!findings->bare_other)
        buffer_add(&findings->bare_type, cells->of[ROLE_NAME]);
    note_line(&findings->bare_other, true, cells);
    findings->several_bare_types |=
        !bytes_equal(buffer_bytes(&findings->bare_type), cells->of[ROLE_NAME]);
}

static bool survey_cells(const struct cells *cells, void *context)
{
    struct findings *findings = context;
    bool has_time = survey_time(findings, cells, 0);
    survey_time(findings, cells, 1);
    struct cell_time due;
    if (cells->layout->marks_cycles && cells->sort == SORT_DOSE &&
        times_read(cells, 1, ORDER_UNKNOWN, &due))
        cycle_sight(findings->file->sightings, cells->of[ROLE_NAME], due.ms);
    struct bytes number = cells->of[ROLE_AMOUNT];
    bool has_unit = cell_take_unit(&number).size || cells->of[ROLE_UNIT].size;
    double amount;
    unsigned mark;
    enum number_verdict verdict = cell_read_number(number, 0, &amount, &mark);
    if (verdict == NUMBER_OK)
        findings->decimal_marks |= mark;
    note_line(&findings->no_percentage,
              verdict == NUMBER_OK && cells->unit_source == UNIT_COMPOSITION && !has_unit &&
                  amount > 100,
              cells);
    findings->clocks_have_points |= times_clock_has_point(cells);
    if (cells->sort == SORT_MEASUREMENT && !cells->damage && has_time &&
        cells->of[ROLE_NAME].size && verdict != NUMBER_MALFORMED)
        survey_unit(findings, cells, has_unit);
    return true;
}

static void settle_date_order(const struct findings *findings, struct file *file,
                              struct issues *issues)
{
    const json_t *given = json_object_get(file->parameters, "dateOrder");
    bool mdy = given ? json_text_is(given, "mdy") : findings->only_mdy != 0;
    int64_t against = mdy ? findings->only_dmy : findings->only_mdy;
    file->date_order = mdy ? ORDER_MDY : ORDER_DMY;
    file->reads_both_ways = findings->either_order;
    file->clocks_have_points = findings->clocks_have_points;
    if (against)
        question_complete(issues_add(issues, "dateOrder", "conflicting_date_order",
                                     "The date in line %" PRId64
                                     " can only be %s, and %s says otherwise.",
                                     against, mdy ? "dmy" : "mdy",
                                     given ? "the dateOrder parameter" : "another line"),
                          against);
    else if (!given && findings->either_order && !findings->only_dmy && !findings->only_mdy)
        question_complete(issues_add(issues, "dateOrder", "required",
                                     "The date in line %" PRId64
                                     " reads both day first and month first. Add the parameter "
                                     "dateOrder=dmy or dateOrder=mdy.",
                                     findings->either_order),
                          findings->either_order);
}

static void ask(const struct file *file, const char *parameter, int64_t line, const char *lack,
                const char *example, struct issues *issues)
{
    if (line && !json_has(file->parameters, parameter))
        question_complete(issues_add(issues, parameter, "required",
                                     "Line %" PRId64
                                     " has %s. Add the parameter %s, such as %s=%s.",
                                     line, lack, parameter, parameter, example),
                          line);
}

/* Where the file states units, a row without one is that row's fault alone. */
static void settle_units(const struct findings *findings, struct file *file, struct issues *issues)
{
    file->one_type_lacks_unit = !findings->several_bare_types;
    ask(file, "compositionUnit", findings->no_percentage,
        "a share of the body that cannot be a percentage", "weight", issues);
    if (findings->stated_unit)
        return;
    ask(file, "weightUnit", findings->bare_weight, "a weight without a unit", "kg", issues);
    ask(file, "lengthUnit", findings->bare_length, "a length without a unit", "cm", issues);
    if (file->one_type_lacks_unit)
        ask(file, "unit", findings->bare_other, "a value without a unit", "mmHg", issues);
}

static void settle_marks(const struct findings *findings, struct file *file)
{
    bool is_mixed = findings->decimal_marks == (MARK_POINT | MARK_COMMA);
    /* Semicolons are the separator where the comma is the decimal mark, and the point groups. */
    bool point_is_usual = file->table.dialect.separator != ';' || file->table.is_export;
    file->shown_marks = is_mixed ? 0 : findings->decimal_marks;
    file->decimal_marks =
        !findings->decimal_marks && point_is_usual ? MARK_POINT : file->shown_marks;
    if (file->is_json)
        file->decimal_marks = MARK_POINT;
}

/* Then the file can be read on, so that all its questions come at once. */
static bool asks_only(const struct issues *issues)
{
    return *json_get_text(json_array_get(issues->list, 0), "path");
}

static bool find_layout(struct bytes text, struct file *file, struct issues *issues)
{
    const char *format = json_get_text(file->parameters, "format");
    file->is_json = document_is_json(text);
    bool found = file->is_json ? document_open(text, format, &file->document, issues)
                               : table_find_header(text, file->parameters, &file->table, issues);
    if (found && !file->is_json)
        found = table_settle(&file->table, file->parameters, issues) || asks_only(issues);
    static const char *const of_tables[] = {"mapping", "person"};
    for (size_t i = 0; file->is_json && i < COUNT(of_tables); i++)
        if (json_has(file->parameters, of_tables[i]))
            issues_add(issues, of_tables[i], "conflicting_fields",
                       "It is for CSV, and this is JSON.");
    file->layout = file->is_json ? file->document.layout : file->table.layout;
    return found;
}

bool file_open(struct bytes text, const json_t *parameters, struct file *out, struct issues *issues)
{
    *out = (struct file){.parameters = parameters, .sightings = json_object()};
    struct findings findings = {out};
    if (find_layout(text, out, issues) && read_cells(out, survey_cells, &findings, issues)) {
        settle_date_order(&findings, out, issues);
        ask(out, "timeZone", findings.wall_time, "a time without an offset", "Europe/Berlin",
            issues);
        settle_units(&findings, out, issues);
        settle_marks(&findings, out);
    }
    buffer_free(&findings.bare_type);
    return !issues_count(issues);
}

void file_close(struct file *file)
{
    json_decref(file->sightings);
    table_free(&file->table);
}
