#include "cli/client/import_view.h"

#include "base/encoding.h"
#include "call/dry_run.h"
#include "cli/client/printable.h"
#include "cli/client/route_flags.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    WARNED_LINES_SHOWN = 10
};

/* By a row's reason, its warning, or else its status. */
static const struct {
    const char *code;
    const char *cause;
} causes[] = {
    {"not_a_dose", "It is no dose."},
    {"not_a_measurement", "It is no measurement."},
    {"other_person", "It is another person's."},
    {"medication_ambiguous", "Several medications have its name. Merge or rename them."},
    {"unticked", "It was unticked in the app since an earlier import. --replace applies that."},
    {"conflict", "It is stored with other content. --replace lets the file win."},
    {"stale", "What is stored is newer."},
    {"deleted", "Its record was deleted, and stays so."},
};

static const char *cause_of(const json_t *code)
{
    for (size_t i = 0; i < COUNT(causes); i++)
        if (json_text_is(code, causes[i].code))
            return causes[i].cause;
    return NULL;
}

static bool has(const json_t *entry, const char *member, const char *value)
{
    return json_text_is(json_object_get(entry, member), value);
}

static bool has_landed(const json_t *entry)
{
    return has(entry, "status", "inserted") || has(entry, "status", "updated") ||
           has(entry, "status", "duplicate");
}

static bool is_other_sort(const json_t *entry)
{
    return has(entry, "reason", "not_a_dose") || has(entry, "reason", "not_a_measurement") ||
           has(entry, "reason", "other_person");
}

bool import_view_needs_attention(const json_t *data)
{
    const json_t *entries = json_object_get(data, "entries");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (!has_landed(entry) && !is_other_sort(entry) && !has(entry, "status", "stale") &&
            !has(entry, "status", "deleted"))
            return true;
    }
    return false;
}

static void add_cause(struct buffer *out, const json_t *entry)
{
    const json_t *issues = json_object_get(entry, "issues");
    const json_t *warnings = json_object_get(entry, "warnings");
    const json_t *reason = json_object_get(entry, "reason");
    const char *cause = cause_of(reason);
    for (size_t i = 0; !cause && i < json_array_size(warnings); i++)
        cause = cause_of(json_object_get(json_array_get(warnings, i), "code"));
    if (!cause && !reason)
        cause = cause_of(json_object_get(entry, "status"));

    printable_text(out, json_get_bytes(entry, "status"));
    if (reason) {
        buffer_text(out, " (");
        printable_text(out, json_text(reason));
        buffer_text(out, ")");
    }
    buffer_text(out, ".");
    for (size_t i = 0; i < json_array_size(issues); i++) {
        buffer_text(out, " ");
        route_flags_add_issue(out, NULL, json_array_get(issues, i));
    }
    if (cause && !json_array_size(issues))
        buffer_format(out, " %s", cause);
}

static int64_t line_of(const json_t *entry)
{
    return json_get_integer(entry, "line", 0);
}

/* A file may have thousands of rows of another sort, so a run of those takes one line. */
static void add_rows_left(struct buffer *out, const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (has_landed(entry))
            continue;
        while (is_other_sort(entry) &&
               json_equal(json_object_get(entry, "reason"),
                          json_object_get(json_array_get(entries, i + 1), "reason")))
            i++;
        int64_t last = line_of(json_array_get(entries, i));
        if (last > line_of(entry))
            buffer_format(out, "lines %" PRId64 " to %" PRId64 ": ", line_of(entry), last);
        else
            buffer_format(out, "line %" PRId64 ": ", line_of(entry));
        add_cause(out, entry);
        buffer_char(out, '\n');
    }
}

/* For each warning's code, the lines that landed with it. */
static json_t *warned_lines(const json_t *entries)
{
    json_t *lines = json_object();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const json_t *warnings = has_landed(entry) ? json_object_get(entry, "warnings") : NULL;
        for (size_t j = 0; j < json_array_size(warnings); j++) {
            const char *code = json_get_text(json_array_get(warnings, j), "code");
            if (code && !json_has(lines, code))
                json_object_set_new(lines, code, json_array());
            json_array_append_new(json_object_get(lines, code), json_integer(line_of(entry)));
        }
    }
    return lines;
}

static void add_warnings(struct buffer *out, const json_t *entries)
{
    json_auto_t *warned = warned_lines(entries);
    const char *code;
    const json_t *lines;
    json_object_foreach(warned, code, lines) {
        size_t count = json_array_size(lines);
        buffer_text(out, "Warning ");
        printable_text(out, bytes_from(code));
        buffer_text(out, count == 1 ? " on line" : " on lines");
        for (size_t i = 0; i < count && i < WARNED_LINES_SHOWN; i++)
            buffer_format(out, "%s %lld", i ? "," : "",
                          json_integer_value(json_array_get(lines, i)));
        if (count > WARNED_LINES_SHOWN)
            buffer_format(out, " and %zu more", count - WARNED_LINES_SHOWN);
        buffer_text(out, ".\n");
    }
}

static void add_totals(struct buffer *out, const json_t *data)
{
    const json_t *created = json_object_get(data, "medicationsCreated");
    for (size_t i = 0; i < json_array_size(created); i++) {
        buffer_text(out, i ? ", " : "New medications: ");
        printable_text(out, json_text(json_array_get(created, i)));
    }
    buffer_text(out, json_array_size(created) ? "\n" : "");
    const json_t *renamed = json_object_get(data, "medicationsRenamed");
    for (size_t i = 0; i < json_array_size(renamed); i++) {
        buffer_text(out, i ? ", " : "New names of known medications: ");
        printable_text(out, json_get_bytes(json_array_get(renamed, i), "name"));
    }
    buffer_text(out, json_array_size(renamed) ? "\n" : "");
    const json_t *ignored = json_object_get(data, "ignoredColumns");
    for (size_t i = 0; i < json_array_size(ignored); i++) {
        buffer_text(out, i ? ", " : "Ignored columns: ");
        printable_text(out, json_text(json_array_get(ignored, i)));
    }
    buffer_text(out, json_array_size(ignored) ? "\n" : "");
    if (json_get_integer(data, "measurementsLeftOut", 0))
        buffer_text(out, "The file also has measurements, which --measurements imports.\n");

    json_t *counts = json_object_get(data, "counts");
    buffer_format(out, "%" PRId64 " read as ", json_get_integer(data, "processed", 0));
    printable_text(out, json_get_bytes(data, "format"));
    buffer_format(out, ": %" PRId64 " inserted", json_get_integer(counts, "inserted", 0));
    const char *status;
    const json_t *count;
    json_object_foreach(counts, status, count) {
        if (!json_integer_value(count) || !strcmp(status, "inserted"))
            continue;
        buffer_format(out, ", %lld ", json_integer_value(count));
        printable_text(out, bytes_from(status));
    }
    buffer_text(out, json_get_flag(data, DRY_RUN) ? ".\nThis was a dry run: nothing was written.\n"
                                                  : ".\n");
}

void import_view_print(const json_t *data)
{
    auto_buffer text = {0};
    add_rows_left(&text, json_object_get(data, "entries"));
    add_warnings(&text, json_object_get(data, "entries"));
    add_totals(&text, data);
    fputs(text.data, stdout);
    struct uuid id;
    const json_t *counts = json_object_get(data, "counts");
    if (uuid_read(json_get_bytes(data, "id"), &id) && isatty(STDERR_FILENO) &&
        json_get_integer(counts, "inserted", 0) + json_get_integer(counts, "updated", 0))
        fprintf(stderr, "DELETE /imports/%s takes it back.\n", uuid_format(&id).text);
}

void import_view_print_json(const json_t *data)
{
    auto_buffer line = {0};
    printable_json(&line, data);
    puts(line.data);
}
