#include "files/export/csv.h"

#include "base/text.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* Without it, Excel reads the file in a code page. */

enum {
    EXACT_DIGITS = 11 /* A spreadsheet shows a longer number with an exponent. */
};

enum cell {
    CELL_MEMBER, /* The record's member of the column's name. */
    CELL_INSTANT,
    CELL_WALL_TIME,
    CELL_MEDICATION,
    CELL_MEDICATION_DOSE,
    CELL_ID,
};

struct column {
    const char *name;
    enum cell cell;
};

/* What a reader looks for comes first. The import knows an export by its `recordId`. */
/* clang-format off */
static const struct column intake_columns[] = {
    {"localTime", CELL_WALL_TIME}, {"medication", CELL_MEDICATION}, {"outcome"},
    {"amount"}, {"unit"}, {"doseTaken"}, {"note"},
    {"takenAt", CELL_INSTANT}, {"scheduledFor", CELL_INSTANT}, {"utcOffset"}, {"timeZone"},
    {"medicationDose", CELL_MEDICATION_DOSE}, {"metadata"},
    {"source"}, {"externalId"}, {"idempotencyKey"}, {"revision"},
    {"medicationId"}, {"recordId", CELL_ID},
    {0},
};

static const struct column measurement_columns[] = {
    {"localTime", CELL_WALL_TIME}, {"type"}, {"value"}, {"unit"}, {"note"},
    {"measuredAt", CELL_INSTANT}, {"utcOffset"}, {"timeZone"}, {"metadata"},
    {"source"}, {"externalId"}, {"idempotencyKey"}, {"revision"},
    {"recordId", CELL_ID},
    {0},
};
/* clang-format on */

/* The last four are the full-width forms, which East Asian spreadsheets take for the first four. */
static bool starts_a_formula(struct bytes text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    for (size_t i = 0; i < COUNT(signs); i++)
        if (bytes_starts_with(text, signs[i]))
            return true;
    return false;
}

static bool is_plain_integer(struct bytes text)
{
    return strspn(text.data, "0123456789") == text.size && text.size <= EXACT_DIGITS &&
           (*text.data != '0' || text.size == 1);
}

/* An exponent's letter, a half of the day, or a month, whole or cut short. */
static bool is_part_of_a_value(struct bytes word)
{
    static const char *const words[] = {"e",      "am",        "pm",      "january",  "february",
                                        "march",  "april",     "may",     "june",     "july",
                                        "august", "september", "october", "november", "december"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (!strncasecmp(words[i], word.data, word.size) && (word.size > 2 || !words[i][word.size]))
            return true;
    return false;
}

/* Half a tablet, 1/2, would become the second of January, 8 am a time, and the id 007 a 7. */
static bool would_be_converted(struct bytes text)
{
    if (!strcasecmp(text.data, "true") || !strcasecmp(text.data, "false") || *text.data == '#')
        return true;
    static const char signs[] = "0123456789 .,:/-+%$()";
    for (const char *at = text.data; *(at += strspn(at, signs));) {
        struct bytes word = {at, strcspn(at, signs)};
        if (!is_part_of_a_value(word))
            return false;
        at += word.size;
    }
    return strpbrk(text.data, "0123456789") && !is_plain_integer(text);
}

/* The import drops one apostrophe and keeps the rest as it is. So it also keeps white space at
 * either end, and tells empty text from none. */
static bool needs_apostrophe(struct bytes text)
{
    return !text.size || *text.data == '\'' || iscntrl((unsigned char)*text.data) ||
           text_trim(text).size != text.size || starts_a_formula(text) || would_be_converted(text);
}

/* The text is followed by a NUL, and has none. Other separators than ours are quoted too, since a
 * spreadsheet may split at all of them. */
static void write_text(struct buffer *out, struct bytes text)
{
    if (!text.data)
        return;
    bool quoted = strpbrk(text.data, "\",;\t\r\n") || text_trim(text).size != text.size;
    buffer_text(out, quoted ? "\"" : "");
    buffer_text(out, needs_apostrophe(text) ? "'" : "");
    for (const char *at = text.data; *at;) {
        size_t plain = strcspn(at, "\"");
        buffer_add(out, (struct bytes){at, plain});
        at += plain;
        if (*at) {
            buffer_text(out, "\"\"");
            at++;
        }
    }
    buffer_text(out, quoted ? "\"" : "");
}

static void write_member(struct buffer *out, const json_t *value)
{
    if (json_is_number(value)) {
        json_write(out, value);
    } else if (json_text(value).data) {
        write_text(out, json_text(value));
    } else if (value && !json_is_null(value)) {
        auto_buffer text = {0};
        json_write(&text, value);
        write_text(out, buffer_bytes(&text));
    }
}

static void write_cell(struct buffer *out, const struct column *column, const struct exported *row)
{
    switch (column->cell) {
    case CELL_MEMBER:
        write_member(out, json_object_get(row->shown, column->name));
        break;
    case CELL_INSTANT:
        if (json_has(row->shown, column->name))
            local_time_write(out, json_get_instant(row->shown, column->name, 0), row->offset_ms);
        break;
    case CELL_WALL_TIME:
        local_time_write_wall(out, row->time, row->offset_ms);
        buffer_text(out, row->is_local ? "" : " UTC");
        break;
    case CELL_MEDICATION:
        write_text(out, record_name(row->medication));
        break;
    case CELL_MEDICATION_DOSE:
        write_text(out, json_text(row->strength));
        break;
    case CELL_ID:
        buffer_text(out, uuid_format(&row->record->id).text);
        break;
    }
}

static const struct column *columns_of(const struct kind *kind)
{
    return kind == &kind_intake ? intake_columns : measurement_columns;
}

static void write_row(const struct exported *row, struct buffer *out, void *context)
{
    (void)context;
    for (const struct column *column = columns_of(row->record->kind); column->name; column++) {
        write_cell(out, column, row);
        buffer_text(out, column[1].name ? "," : "\r\n");
    }
}

void csv_export(struct export *export, const struct kind *kind)
{
    auto_buffer header = {0};
    buffer_text(&header, BYTE_ORDER_MARK);
    for (const struct column *column = columns_of(kind); column->name; column++)
        buffer_format(&header, "%s%s", column->name, column[1].name ? "," : "\r\n");
    spool_write(export->out, buffer_bytes(&header));
    walk_records(export, kind, export->args, write_row, NULL);
}
