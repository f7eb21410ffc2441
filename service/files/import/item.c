#include "files/import/item.h"

#include "base/text.h"
#include "call/guard.h"
#include "files/import/exported.h"
#include "files/import/times.h"
#include "files/import/words.h"
#include "records/forms.h"

#include <ctype.h>
#include <strings.h>

enum {
    SHARED_DATE_HOURS = 16 /* Clocks that are further apart may be on two days. */
};

const struct mapped_field mapped_fields[] = {
    {"ignore", ROLE_COUNT},
    {"person", ROLE_PERSON},
    {"medication", ROLE_NAME},
    {"date", ROLE_TAKEN_AT},
    {"time", ROLE_TAKEN_CLOCK},
    {"amPm", ROLE_HALF_DAY},
    {"timeZone", ROLE_ZONE},
    {"takenAt", ROLE_TAKEN_AT},
    {"scheduledFor", ROLE_SCHEDULED_FOR},
    {"scheduledTime", ROLE_SCHEDULED_CLOCK},
    {"outcome", ROLE_STATUS},
    {"taken", ROLE_TICK},
    {"skipped", ROLE_SKIPPED_TICK},
    {"missed", ROLE_MISSED_TICK},
    {"amount", ROLE_AMOUNT},
    {"unit", ROLE_UNIT},
    {"doseTaken", ROLE_DOSE_TAKEN},
    {"medicationDose", ROLE_MEDICATION_DOSE},
    {"note", ROLE_NOTE},
    {"externalId", ROLE_EXTERNAL_ID},
    {"type", ROLE_OTHER_TYPE},
    {"value", ROLE_OTHER_VALUE},
    {"measuredAt", ROLE_TAKEN_AT},
    {0},
};

const char *item_name_field(const struct item *item)
{
    return item->kind == &kind_intake ? "medicationName" : "type";
}

const char *item_time_field(const struct item *item, size_t time)
{
    return time ? "scheduledFor" : item->kind->time_field;
}

const struct cell_time *item_key_time(const struct item *item)
{
    if (item->has_known_by)
        return &item->known_by;
    return item->has_time[0] || item->has_time[1] ? &item->times[item->has_time[1]] : NULL;
}

bool item_needs_identity(const struct item *item)
{
    return item->has_name && item_key_time(item) && !json_has(item->entry, "externalId") &&
           !json_has(item->entry, "idempotencyKey");
}

static void set_text(struct item *item, const char *field, struct bytes text)
{
    if (text.data)
        json_object_set_new_nocheck(item->entry, field, json_from_bytes(text));
}

/* Takes the unit out of a cell such as `500 mg`. Returns the marks that count as decimal in it. */
static unsigned take_unit(const struct file *file, struct bytes *cell, struct bytes unit,
                          struct item *item)
{
    if (unit.size && cell->size > unit.size && !strchr("0123456789.,", *unit.data) &&
        bytes_equal((struct bytes){cell->data + cell->size - unit.size, unit.size}, unit)) {
        *cell = text_trim((struct bytes){cell->data, cell->size - unit.size});
        return file->decimal_marks;
    }
    struct bytes own = cell_take_unit(cell);
    if (!own.size)
        return file->decimal_marks;
    if (!unit.size)
        set_text(item, "unit", own);
    else if (own.size != unit.size || strncasecmp(own.data, unit.data, unit.size) != 0)
        issues_add(&item->issues, "unit", "conflicting_fields",
                   "The number comes with another unit than this one.");
    /* A person wrote this, and the separator does not tell how that person writes 1.000 IU. */
    return file->shown_marks;
}

/* As `2 x 500 mg`, `5/325 mg`, `1-2 tablets` and `half a tablet` are. `x` and `#N/A` are not. */
static bool is_dose_in_words(struct bytes cell)
{
    size_t size = 0;
    while (size < cell.size && isalpha((unsigned char)cell.data[size]))
        size++;
    if (size && layout_word_in((struct bytes){cell.data, size}, "half|one|two|three|four|a|an"))
        return true;
    bool has_digit = false;
    bool has_more = false;
    for (size_t i = 0; i < cell.size; i++) {
        unsigned char byte = (unsigned char)cell.data[i];
        has_more |= !strchr("0123456789.,eE +-", byte) || (strchr("+-", byte) && has_digit);
        has_digit |=
            isdigit(byte) || bytes_starts_with((struct bytes){cell.data + i, cell.size - i}, "½");
    }
    return has_digit && has_more && *cell.data != '#' && *cell.data != '=';
}

static void keep_as_words(const struct cells *cells, struct item *dose)
{
    struct bytes amount = cells->of[ROLE_AMOUNT];
    struct bytes unit = cells->of[ROLE_UNIT];
    auto_buffer words = {0};
    buffer_add(&words, amount);
    if (unit.size && !memmem(amount.data, amount.size, unit.data, unit.size)) {
        buffer_char(&words, ' ');
        buffer_add(&words, unit);
    }
    if (cells->of[ROLE_DOSE_TAKEN].size) {
        buffer_text(&words, ", ");
        buffer_add(&words, cells->of[ROLE_DOSE_TAKEN]);
    }
    json_object_del(dose->entry, "unit");
    set_text(dose, "doseTaken", buffer_bytes(&words));
}

static void read_number(const struct file *file, const struct cells *cells, const char *field,
                        struct item *item)
{
    struct bytes cell = cells->of[ROLE_AMOUNT];
    set_text(item, "unit", cells->of[ROLE_UNIT]);
    if (!cell.size)
        return;
    /* An integer keeps all its digits. */
    json_auto_t *exact =
        file->table.is_export || file->is_json ? json_read(cell, NULL, NULL) : NULL;
    if (json_is_integer(exact)) {
        json_object_set_nocheck(item->entry, field, exact);
        return;
    }
    unsigned marks = take_unit(file, &cell, cells->of[ROLE_UNIT], item);
    /* A dose that is a thousand times too large does harm, so there one other row is no proof. */
    if (file->shown_marks && item->kind != &kind_intake)
        marks |= MARK_IS_PROVEN;
    double number;
    enum number_verdict verdict = cell_read_number(cell, marks, &number, &(unsigned){0});
    if (verdict == NUMBER_OK)
        json_object_set_new_nocheck(item->entry, field, json_real(number));
    else if (verdict == NUMBER_AMBIGUOUS)
        issues_add(&item->issues, field, "ambiguous_number",
                   "Its mark may be a decimal or a thousands mark. Write it as in 1250 or 1.25.");
    else if (item->kind == &kind_intake && is_dose_in_words(cells->of[ROLE_AMOUNT]))
        keep_as_words(cells, item);
    else
        issues_add(&item->issues, field, "invalid_type",
                   "Must be one number, such as 1.5, 1,5 or 500 mg.");
}

static void add_time_issue(struct item *item, size_t time)
{
    issues_add(&item->issues, item_time_field(item, time), "invalid_time",
               "Must be a date with a time of day, such as 2026-03-01 08:00.");
}

static void read_time(const struct file *file, const struct cells *cells, size_t time,
                      struct item *item)
{
    item->has_time[time] = times_read_in(file, cells, time, &item->times[time]);
    if (cells->of[ROLE_TAKEN_AT + time].size && !item->has_time[time])
        add_time_issue(item, time);
}

static bool has_column(const struct file *file, enum role role)
{
    return !file->is_json && file->table.columns[role] != NO_COLUMN;
}

static bool goes_by_status(const struct file *file, const struct cells *cells)
{
    return !cells->of[ROLE_OUTCOME].size &&
           (has_column(file, ROLE_STATUS) || has_column(file, ROLE_TICK) ||
            has_column(file, ROLE_SKIPPED_TICK) || has_column(file, ROLE_MISSED_TICK));
}

static bool is_taken_unless_denied(const struct file *file, const struct cells *cells)
{
    return cells->layout->taken_unless_denied && !file->table.status_tells;
}

static const struct word *find_status(const struct file *file, const struct cells *cells)
{
    const struct word *word = layout_find_word(words_of_status, cells->of[ROLE_STATUS]);
    if (!word && cells->of[ROLE_STATUS].size)
        word = layout_find_word(words_of_tick, cells->of[ROLE_STATUS]);
    if (word || (cells->of[ROLE_STATUS].size && !is_taken_unless_denied(file, cells)))
        return word;
    word = layout_find_word(words_of_status, cells->of[ROLE_TICK]);
    return word ? word : layout_find_word(words_of_tick, cells->of[ROLE_TICK]);
}

/* Any mark but a no, since people write their reason there too. */
static bool is_ticked(struct bytes cell)
{
    const struct word *word = layout_find_word(words_of_tick, cell);
    return cell.size && (!word || !strcmp(word->outcome, "taken"));
}

/* An empty status, or box for "taken", says neither that the dose was taken nor that it was not. */
static const char *outcome_by_status(const struct file *file, const struct cells *cells)
{
    const struct word *word = find_status(file, cells);
    bool is_skipped = is_ticked(cells->of[ROLE_SKIPPED_TICK]);
    if (is_skipped || is_ticked(cells->of[ROLE_MISSED_TICK])) {
        if (word && !strcmp(word->outcome, "taken"))
            return NULL;
        return is_skipped ? "skipped" : "missed";
    }
    if (word)
        return word->outcome;
    bool is_asked = has_column(file, ROLE_STATUS) || has_column(file, ROLE_TICK);
    return is_taken_unless_denied(file, cells) || !is_asked ? "taken" : NULL;
}

/* NULL if the row's word is not known. */
static const char *outcome_of(const struct file *file, const struct cells *cells)
{
    if (cells->layout->untimed_is_missed && !goes_by_status(file, cells))
        return cells->of[ROLE_TAKEN_AT].size || times_shows_taken(cells) ? "taken" : "missed";
    if (goes_by_status(file, cells))
        return outcome_by_status(file, cells);
    const struct word *word = layout_find_word(cells->layout->outcomes, cells->of[ROLE_OUTCOME]);
    return word ? word->outcome : NULL;
}

/* One date may serve the clocks of both times. */
static void read_dose_times(const struct file *file, const struct cells *cells, bool is_taken,
                            struct item *dose)
{
    bool shares_date = !cells->of[ROLE_SCHEDULED_FOR].size &&
                       cells->of[ROLE_SCHEDULED_CLOCK].size && cells->layout->day_may_be_midnight;
    bool has_own_clock = cells->of[ROLE_TAKEN_CLOCK].size;
    if (is_taken || !shares_date || has_own_clock)
        read_time(file, cells, 0, dose);
    read_time(file, cells, 1, dose);
    if (!shares_date)
        return;
    if (!dose->has_time[1] && (dose->has_time[0] || (!is_taken && !has_own_clock)))
        add_time_issue(dose, 1);
    else if (is_taken && dose->has_time[0] &&
             llabs(dose->times[0].ms - dose->times[1].ms) > MINUTE_MS * 60 * SHARED_DATE_HOURS)
        issues_add(&dose->issues, "takenAt", "invalid_time",
                   "Midnight may lie between the two times. Give the scheduled one its own date, "
                   "in a column named scheduled date.");
}

static void read_outcome(const struct file *file, const struct cells *cells, const char *outcome,
                         struct item *dose)
{
    const struct layout *layout = cells->layout;
    if (!outcome) {
        issues_add(&dose->issues, "outcome", "invalid_choice",
                   "The row does not say one status that the %s layout has%s.", layout->name,
                   layout->is_own ? ": taken, skipped or missed" : "");
        return;
    }
    set_text(dose, "outcome", bytes_from(outcome));
    bool is_taken = !strcmp(outcome, "taken");
    if (is_taken && layout->untimed_is_on_time && !cells->of[ROLE_TAKEN_AT].size) {
        dose->times[0] = dose->times[1];
        dose->has_time[0] = dose->has_time[1];
    }
    if (!is_taken && (layout->time_is_of_answer || goes_by_status(file, cells))) {
        if (!dose->has_time[1])
            dose->times[1] = dose->times[0];
        dose->has_time[1] |= dose->has_time[0];
        dose->has_time[0] = false;
    }
}

/* A spreadsheet writes #N/A or #REF! where a formula has failed. */
static void read_name(const struct file *file, const struct cells *cells, struct item *item)
{
    struct bytes name = cells->of[ROLE_NAME];
    bool is_error = bytes_starts_with(name, "#") && guard_classify(name) != SHAPE_STABLE;
    if (!name.size || (is_error && !file->table.is_export))
        issues_add(&item->issues, item_name_field(item), "required", "The row names no %s.",
                   item->kind == &kind_intake ? "medication" : "type");
    set_text(item, item_name_field(item), name.size ? name : NO_BYTES);
    auto_issues later = {0}; /* The check of the whole entry reports them. */
    const struct field *field = form_find(&forms_of(item->kind)->cells, item_name_field(item));
    item->has_name = name.size && field_accepts(field, name, &later);
}

static void read_dose(const struct file *file, const struct cells *cells, struct item *dose)
{
    set_text(dose, "doseTaken", cells->of[ROLE_DOSE_TAKEN]);
    if (cells->of[ROLE_MEDICATION_DOSE].data)
        dose->medication_dose = json_from_bytes(cells->of[ROLE_MEDICATION_DOSE]);
    read_number(file, cells, "amount", dose);
    const char *outcome = outcome_of(file, cells);
    read_dose_times(file, cells, outcome && !strcmp(outcome, "taken"), dose);
    if (cells->layout->untimed_is_missed && !cells->of[ROLE_TAKEN_AT].size &&
        times_shows_taken(cells) && dose->has_time[1] &&
        !(dose->has_time[0] = times_read_shown(cells, &dose->times[1], &dose->times[0])))
        add_time_issue(dose, 0);
    /* One stray separator moves the reminder's time into the column that says it was taken. */
    if (cells->layout->always_scheduled && !cells->of[ROLE_SCHEDULED_FOR].size)
        issues_add(&dose->issues, "scheduledFor", "required",
                   "The row lacks the time of its reminder. A separator in one of its cells may "
                   "have shifted it.");
    read_outcome(file, cells, outcome, dose);
}

static void read_measurement(const struct file *file, const struct cells *cells, struct item *item)
{
    /* MyTherapy's names are in the phone's language, and stay. This one has a type everywhere. */
    if (cells->layout->measurement_types && layout_word_in(cells->of[ROLE_NAME], "weight"))
        set_text(item, "type", bytes_from("weight"));
    read_number(file, cells, "value", item);
    if (!json_has(item->entry, "unit"))
        set_text(item, "unit", bytes_from(file_given_unit(file, cells)));
    const json_t *value = json_object_get(item->entry, "value");
    if (cells->unit_source == UNIT_COMPOSITION && json_number_value(value) > 100 &&
        json_text_is(json_object_get(item->entry, "unit"), "%"))
        issues_add(&item->issues, "value", "too_large", "A percentage is at most 100.");
    read_time(file, cells, 0, item);
    item->has_known_by = item->has_time[0] &&
                         cell_read_time(cells->of[ROLE_KNOWN_BY], ORDER_UNKNOWN, &item->known_by);
}

void item_read(const struct file *file, const struct cells *cells, struct item *out)
{
    bool is_measurement = cells->sort == SORT_MEASUREMENT || cells->sort == SORT_NO_MEASUREMENT;
    *out = (struct item){cells->layout, cells->line, cells->sort,
                         is_measurement ? &kind_measurement : &kind_intake, json_object()};
    out->table = file->is_json ? NULL : &file->table;
    if (!item_is_record(out))
        return;
    if (cells->damage) {
        issues_add(&out->issues, "", cells->damage->code, "%s", cells->damage->message);
        return;
    }
    out->lacks_notes = out->layout->quotes_nothing && file->table.columns[ROLE_NOTE] == NO_COLUMN;
    read_name(file, cells, out);
    set_text(out, "note", cells->of[ROLE_NOTE]);
    set_text(out, "externalId", cells->of[ROLE_EXTERNAL_ID]);
    if (is_measurement)
        read_measurement(file, cells, out);
    else
        read_dose(file, cells, out);
    if (cells->of[ROLE_ZONE].size)
        out->zone = json_from_bytes(cells->of[ROLE_ZONE]);
    if (file->table.is_export)
        exported_read(cells, out);
}

void item_free(struct item *item)
{
    json_decref(item->entry);
    json_decref(item->medication_dose);
    json_decref(item->origin);
    json_decref(item->zone);
    issues_free(&item->issues);
}
