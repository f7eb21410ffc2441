/* CSV text as rows of cells, each row with the line on which it starts. */
#pragma once

#include "base/issues.h"

struct row {
    struct buffer text; /* All cells, one after another. */
    struct buffer ends; /* Where each cell ends, as size_t. */
    size_t count;
    int64_t line;
    size_t end_offset; /* Where the next row starts, in the text that was read. */
    int64_t next_line;
    bool unterminated; /* The text ends inside this row's line. */
};

struct dialect {
    char separator;
    bool quoted;
    bool strict;       /* A stray or unclosed quote is an error. */
    bool keeps_spaces; /* Around a cell, which may be one piece of a longer text. */
    size_t width;      /* Of the header. */
};

/* Decodes an upload to UTF-8 from the charset that `content_type` names, UTF-8 by default. `text`
 * is the upload itself, or a copy in `out`. */
bool sheet_decode(struct bytes upload, const char *content_type, struct buffer *out,
                  struct bytes *text, struct issues *issues);

/* The number, from 1, of the line in which the text ends. */
int64_t sheet_last_line(struct bytes text);

/* Gives `take` each row that has any text, until it returns false. The first line is numbered
 * `line`. Returns 0, or the line of the row whose quoting is broken. */
int64_t sheet_read(struct bytes text, int64_t line, const struct dialect *dialect,
                   bool (*take)(const struct row *row, void *context), void *context);

/* As it stands in the file. Empty beyond the last cell. */
struct bytes row_cell(const struct row *row, size_t column);

/* For a row that is put together: what was added to its text since the last cell is one more. */
void row_end_cell(struct row *row);
void row_clear(struct row *row);
void row_free(struct row *row);
