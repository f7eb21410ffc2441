#include "files/import/document.h"

#include "base/instant.h"
#include "base/json_walk.h"
#include "base/text.h"
#include "files/import/cells.h"
#include "files/import/questions.h"

#include <inttypes.h>

static const struct damage no_object = {"invalid_type", "Must be an object of at most 256 KiB."};

/* The members of a metric's point that hold a value, and what each adds to the metric's name. Min
 * and Max are left out: they are no readings at the point's time. */
static const struct {
    const char *member;
    const char *suffix;
} point_values[] = {
    {"qty", ""},
    {"Avg", ""},
    {"avg", ""},
    {"totalSleep", ""},
    {"systolic", "_systolic"},
    {"diastolic", "_diastolic"},
    {"asleep", "_asleep"},
    {"core", "_core"},
    {"deep", "_deep"},
    {"rem", "_rem"},
    {"awake", "_awake"},
    {"inBed", "_inbed"},
};

struct reading {
    struct scanner scanner;
    cells_taker *take;
    void *context;
    bool stopped;
    struct buffer texts[ROLE_COUNT]; /* Of cells that are not strings in the file. */
};

static void deliver(struct reading *reading, const struct cells *cells)
{
    if (!reading->stopped && !reading->scanner.fault)
        reading->stopped = !reading->take(cells, reading->context);
}

static struct buffer *fresh_text(struct reading *reading, enum role role)
{
    buffer_truncate(&reading->texts[role], 0);
    return &reading->texts[role];
}

/* A value of another type becomes its JSON text, which the cell's own rules then judge. */
static void set_cell(struct reading *reading, struct cells *cells, enum role role,
                     const json_t *value)
{
    struct bytes text = json_text(value);
    if (!text.data && value && !json_is_null(value)) {
        json_write(fresh_text(reading, role), value);
        text = buffer_bytes(&reading->texts[role]);
    }
    text = text_trim(text);
    cells->of[role] = text.size ? text : NO_BYTES;
}

/* Seconds since 1970, where 0 stands for never. */
static void set_seconds(struct reading *reading, struct cells *cells, enum role role,
                        const json_t *value)
{
    int64_t seconds = json_integer_value(value);
    if (!json_is_integer(value) || seconds < 0 || seconds > INSTANT_MAX / SECOND_MS) {
        set_cell(reading, cells, role, value);
    } else if (seconds) {
        buffer_text(fresh_text(reading, role), instant_format(seconds * SECOND_MS).text);
        cells->of[role] = buffer_bytes(&reading->texts[role]);
    }
}

static const json_t *first_member(const json_t *object, const char *const *names)
{
    const json_t *value = NULL;
    for (; *names && (!value || json_is_null(value)); names++)
        value = json_object_get(object, *names);
    return value;
}

#define MEMBER(object, ...) first_member(object, (const char *const[]){__VA_ARGS__, NULL})

static void read_event(struct reading *reading, const json_t *event, struct cells *cells)
{
    set_cell(reading, cells, ROLE_NAME, MEMBER(event, "medicineName"));
    set_cell(reading, cells, ROLE_DOSE_TAKEN, MEMBER(event, "amount"));
    set_cell(reading, cells, ROLE_OUTCOME, MEMBER(event, "status"));
    set_cell(reading, cells, ROLE_NOTE, MEMBER(event, "notes"));
    set_seconds(reading, cells, ROLE_SCHEDULED_FOR, MEMBER(event, "remindedTimestamp"));
    set_seconds(reading, cells, ROLE_TAKEN_AT, MEMBER(event, "processedTimestamp"));
    if (layout_word_in(json_get_bytes(event, "reminderType"), "outofstock|expirationdate|refill"))
        cells->sort = SORT_NO_DOSE;
}

static void read_health_dose(struct reading *reading, const json_t *dose, struct cells *cells)
{
    set_cell(reading, cells, ROLE_NAME, MEMBER(dose, "displayText", "nickname"));
    set_cell(reading, cells, ROLE_TAKEN_AT, MEMBER(dose, "start", "date"));
    set_cell(reading, cells, ROLE_SCHEDULED_FOR, MEMBER(dose, "scheduledDate"));
    set_cell(reading, cells, ROLE_AMOUNT, MEMBER(dose, "dosage"));
    set_cell(reading, cells, ROLE_UNIT, MEMBER(dose, "units", "unit"));
    set_cell(reading, cells, ROLE_OUTCOME, MEMBER(dose, "status"));
}

static void read_doses(struct reading *reading, const struct document *document)
{
    struct scanner *scanner = &reading->scanner;
    for (struct bytes text = NO_BYTES;
         !reading->stopped && scan_element(scanner, document->doses, &text);) {
        struct cells cells = {document->layout, scan_line(scanner, text)};
        json_auto_t *dose = scan_parse(scanner, text);
        if (!json_is_object(dose))
            cells.damage = &no_object;
        else if (document->layout == &layout_medtimer_backup)
            read_event(reading, dose, &cells);
        else
            read_health_dose(reading, dose, &cells);
        deliver(reading, &cells);
    }
}

/* Sleep that is not summed up comes as stretches, each with its phase. */
static void set_type(struct reading *reading, struct cells *cells, struct bytes metric,
                     const char *suffix, const json_t *point)
{
    struct buffer *type = fresh_text(reading, ROLE_NAME);
    buffer_add(type, metric);
    buffer_text(type, suffix);
    struct bytes phase = json_get_bytes(point, "value");
    if (phase.size && bytes_equal(metric, bytes_from("sleep_analysis"))) {
        auto_free char *word = cell_keyword(phase);
        buffer_format(type, "_%s", word);
    } else {
        set_cell(reading, cells, ROLE_NOTE, MEMBER(point, "mealTime", "reason", "value"));
    }
    cells->of[ROLE_NAME] = metric.size ? buffer_bytes(type) : NO_BYTES;
}

static void read_point(struct reading *reading, struct bytes metric, const json_t *point,
                       struct cells *cells)
{
    set_cell(reading, cells, ROLE_TAKEN_AT, MEMBER(point, "date", "startDate", "start"));
    /* A night counts for the day on which it ends. A later post may have a later end. */
    if (!cells->of[ROLE_TAKEN_AT].size) {
        set_cell(reading, cells, ROLE_TAKEN_AT, MEMBER(point, "sleepEnd", "inBedEnd"));
        set_cell(reading, cells, ROLE_KNOWN_BY, MEMBER(point, "sleepStart", "inBedStart"));
    }
    bool has_value = false;
    for (size_t i = 0; i < COUNT(point_values); i++) {
        set_cell(reading, cells, ROLE_AMOUNT, MEMBER(point, point_values[i].member));
        if (!cells->of[ROLE_AMOUNT].size || (has_value && !*point_values[i].suffix))
            continue;
        has_value = true;
        set_type(reading, cells, metric, point_values[i].suffix, point);
        deliver(reading, cells);
    }
    if (!cells->damage)
        cells->sort = SORT_NO_MEASUREMENT;
    if (!has_value)
        deliver(reading, cells);
}

static void read_metric(struct reading *reading, struct bytes metric)
{
    struct scanner *scanner = &reading->scanner;
    json_auto_t *name = scan_parse(scanner, scan_member(scanner, metric, "name"));
    json_auto_t *units = scan_parse(scanner, scan_member(scanner, metric, "units"));
    struct bytes points = scan_member(scanner, metric, "data");
    for (struct bytes text = NO_BYTES; !reading->stopped && scan_element(scanner, points, &text);) {
        struct cells cells = {&layout_health_metrics, scan_line(scanner, text), SORT_MEASUREMENT};
        json_auto_t *point = scan_parse(scanner, text);
        set_cell(reading, &cells, ROLE_UNIT, units);
        cells.damage = json_is_object(point) ? NULL : &no_object;
        read_point(reading, text_trim(json_text(name)), point, &cells);
    }
}

static bool report_fault(const struct scanner *scanner, struct issues *issues)
{
    if (scanner->fault)
        question_complete(issues_add(issues, "", "malformed_json",
                                     "The JSON is malformed in line %" PRId64 ": %s.",
                                     scanner->fault_line, scanner->fault),
                          scanner->fault_line);
    return !scanner->fault;
}

bool document_read(const struct document *document, cells_taker *take, void *context,
                   struct issues *issues)
{
    struct reading reading = {{document->text}, take, context};
    read_doses(&reading, document);
    for (struct bytes metric = NO_BYTES;
         !reading.stopped && scan_element(&reading.scanner, document->metrics, &metric);)
        read_metric(&reading, metric);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        buffer_free(&reading.texts[role]);
    return report_fault(&reading.scanner, issues);
}

bool document_is_json(struct bytes text)
{
    text = text_trim((struct bytes){text.data, text.size < 4096 ? text.size : 4096});
    if (text.size < 2)
        return false;
    struct bytes rest = text_trim((struct bytes){text.data + 1, text.size - 1});
    if (*text.data == '{')
        return bytes_starts_with(rest, "\"") || bytes_starts_with(rest, "}");
    return *text.data == '[' && (bytes_starts_with(rest, "{") || bytes_starts_with(rest, "]"));
}

/* Older backups are a list alone, of events or of medicines. */
static struct bytes find_events(struct scanner *scanner, struct bytes root)
{
    struct bytes list = scan_member(scanner, scan_member(scanner, root, "events"), "list");
    if (list.data)
        return list;
    list = scan_member(scanner, root, "list");
    struct bytes first = NO_BYTES;
    scan_element(scanner, list, &first);
    return !first.data || scan_member(scanner, first, "remindedTimestamp").data ? list : NO_BYTES;
}

static void find_layout(struct scanner *scanner, struct document *document)
{
    struct bytes root = scan_root(scanner);
    struct bytes data = scan_member(scanner, root, "data");
    if (!bytes_starts_with(data, "{")) {
        document->doses = find_events(scanner, root);
        document->layout = bytes_starts_with(document->doses, "[") ? &layout_medtimer_backup : NULL;
        return;
    }
    document->doses = scan_member(scanner, data, "medications");
    document->metrics = scan_member(scanner, data, "metrics");
    bool is_empty = !text_trim((struct bytes){data.data + 1, data.size - 2}).size;
    if (scan_element(scanner, document->doses, &(struct bytes){0}))
        document->layout = &layout_health_doses;
    else if (is_empty || bytes_starts_with(document->doses, "[") ||
             bytes_starts_with(document->metrics, "["))
        document->layout = &layout_health_metrics;
}

bool document_open(struct bytes text, const char *format, struct document *out,
                   struct issues *issues)
{
    *out = (struct document){.text = text};
    struct scanner scanner = {text};
    find_layout(&scanner, out);
    if (!report_fault(&scanner, issues))
        return false;
    if (!out->layout)
        issues_add(issues, "", "unknown_layout",
                   "This JSON is neither a MedTimer backup with its events, nor Health Auto "
                   "Export's medications or metrics.");
    else if (format && strcmp(format, out->layout->name) != 0)
        question_complete(issues_add(issues, "format", "unknown_layout",
                                     "The file is JSON in the format %s.", out->layout->name),
                          0);
    return !issues_count(issues);
}
