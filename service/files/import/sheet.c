#include "files/import/sheet.h"

#include "base/text.h"

#include <csv.h>
#include <iconv.h>
#include <inttypes.h>
#include <strings.h>

enum {
    CELLS_LIMIT = 1000, /* Further cells are joined to the last one. */
    CHARSET_LIMIT = 40,
    NEVER_IN_UTF8 = 0xff,
};

/* The length of the line at the start of the text, with its LF, CRLF or CR. */
static size_t line_size(const char *text, size_t size)
{
    for (size_t at = 0; at < size; at++)
        if (text[at] == '\n' || text[at] == '\r')
            return at + 1 + (text[at] == '\r' && at + 1 < size && text[at + 1] == '\n');
    return size;
}

static bool ends_line(char character)
{
    return character == '\n' || character == '\r';
}

int64_t sheet_last_line(struct bytes text)
{
    int64_t line = 1;
    for (size_t at = 0; at < text.size;) {
        at += line_size(text.data + at, text.size - at);
        line += ends_line(text.data[at - 1]);
    }
    return line;
}

static char *declared_charset(const char *content_type)
{
    const char *name = content_type ? strcasestr(content_type, "charset=") : NULL;
    if (!name)
        return memory_format("UTF-8");
    name += strlen("charset=");
    name += *name == '"';
    return memory_text(name, strcspn(name, "\"; "));
}

bool sheet_decode(struct bytes upload, const char *content_type, struct buffer *out,
                  struct bytes *text, struct issues *issues)
{
    if (bytes_starts_with(upload, "PK\x03\x04") || bytes_starts_with(upload, "\xd0\xcf\x11\xe0")) {
        issues_add(issues, "", "workbook",
                   "This is a workbook or an archive. Save the sheet as CSV, and send that.");
        return false;
    }
    auto_free char *charset = declared_charset(content_type);
    *text = upload.data ? upload : bytes_from("");
    if (!strcasecmp(charset, "UTF-8") && text_is_utf8(upload))
        return true;
    /* A slash would start one of iconv's options, such as dropping what does not fit. */
    iconv_t decoder = iconv_open("UTF-8", *charset && !strchr(charset, '/') ? charset : "?");
    if ((intptr_t)decoder == -1) {
        issues_add(issues, "charset", "unknown_charset",
                   "The charset parameter of the Content-Type is not known.");
        return false;
    }
    char *in = (char *)upload.data;
    size_t room = upload.size * 3;
    char *decoded = buffer_extend(out, room);
    bool fits = iconv(decoder, &in, &upload.size, &decoded, &room) != (size_t)-1;
    iconv_close(decoder);
    buffer_truncate(out, out->size - room);
    *text = buffer_bytes(out);
    if (!fits)
        issues_add(issues, "charset", "wrong_charset",
                   "Line %" PRId64
                   " does not fit the charset. Name the file's own in the charset parameter, "
                   "as in 'Content-Type: text/csv; charset=windows-1252' or 'charset=utf-16'.",
                   sheet_last_line(buffer_bytes(out)));
    return fits;
}

struct reading {
    bool (*take)(const struct row *row, void *context);
    void *context;
    struct row row;
    bool stopped;
};

struct bytes row_cell(const struct row *row, size_t column)
{
    const size_t *ends = (const size_t *)row->ends.data;
    if (column >= row->count)
        return bytes_from("");
    size_t start = column ? ends[column - 1] : 0;
    return (struct bytes){row->text.data + start, ends[column] - start};
}

void row_end_cell(struct row *row)
{
    buffer_add(&row->ends, BYTES_OF(row->text.size));
    row->count++;
}

void row_clear(struct row *row)
{
    buffer_truncate(&row->text, 0);
    buffer_truncate(&row->ends, 0);
    row->count = 0;
    row->line = 0;
}

void row_free(struct row *row)
{
    buffer_free(&row->text);
    buffer_free(&row->ends);
}

static void on_cell(void *cell, size_t size, void *context)
{
    struct reading *reading = context;
    struct row *row = &reading->row;
    if (row->count == CELLS_LIMIT)
        buffer_truncate(&row->ends, --row->count * sizeof(size_t));
    buffer_add(&row->text, (struct bytes){cell, size});
    row_end_cell(row);
}

static void deliver(struct reading *reading)
{
    struct row *row = &reading->row;
    if (!reading->stopped && text_trim(buffer_bytes(&row->text)).size)
        reading->stopped = !reading->take(row, reading->context);
    row_clear(row);
}

static void on_row(int terminator, void *context)
{
    struct reading *reading = context;
    reading->row.unterminated = terminator < 0;
    deliver(reading);
}

static int is_padding(unsigned char character)
{
    return character == ' ';
}

static int never(unsigned char character)
{
    (void)character;
    return 0;
}

int64_t sheet_read(struct bytes text, int64_t line, const struct dialect *dialect,
                   bool (*take)(const struct row *row, void *context), void *context)
{
    struct csv_parser parser;
    memory_require(!csv_init(&parser, dialect->strict ? CSV_STRICT | CSV_STRICT_FINI : 0));
    csv_set_delim(&parser, (unsigned char)dialect->separator);
    csv_set_quote(&parser, dialect->quoted ? '"' : NEVER_IN_UTF8);
    csv_set_space_func(&parser, dialect->keeps_spaces ? never : is_padding);
    csv_set_blk_size(&parser, 1 << 16);

    /* libcsv passes over blank lines in silence, so it is fed one line at a time. */
    struct reading reading = {take, context};
    struct row *row = &reading.row;
    bool broken = false;
    for (size_t at = bytes_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
         at < text.size && !reading.stopped && !broken;) {
        size_t size = line_size(text.data + at, text.size - at);
        struct bytes piece = {text.data + at, size};
        if (!row->line && text_trim(piece).size)
            row->line = line;
        row->end_offset = at += size;
        row->next_line = ++line;
        broken = csv_parse(&parser, piece.data, size, on_cell, on_row, &reading) != size;
    }
    broken = broken || (!reading.stopped && csv_fini(&parser, on_cell, on_row, &reading));
    memory_require(!broken || csv_error(&parser) != CSV_ENOMEM);
    int64_t broken_line = broken ? row->line : 0;
    if (!broken)
        deliver(&reading);
    csv_free(&parser);
    row_free(row);
    return broken_line;
}
