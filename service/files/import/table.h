/* A CSV file: finding its header, and reading its rows as cells. */
#pragma once

#include "files/import/layout.h"
#include "files/import/sheet.h"

#define NO_COLUMN SIZE_MAX

enum {
    VALUE_COLUMNS_LIMIT = 64
};

struct table {
    const struct layout *layout;
    size_t columns[ROLE_COUNT];
    struct {
        size_t column;
        const struct value_column *meaning;
    } values[VALUE_COLUMNS_LIMIT];
    size_t value_count;
    struct dialect dialect;
    bool found_by_place; /* Nothing in the header but its width says that it is this layout. */
    bool header_is_bare; /* Semicolons, no quotes and no padding: no spreadsheet saved it. */
    bool is_export;      /* Semel wrote it. */
    char header_unit[8]; /* One short word, as in the header `Dose (mg)`, or empty. */
    struct bytes body;
    int64_t body_line;
};

/* `format` may be NULL. The table borrows the text. False, with issues, if there is no header. */
bool table_find_header(struct bytes text, const char *format, struct table *out,
                       struct issues *issues);

/* Settles whether quotes are syntax or text. False, with an issue, if they are broken. */
bool table_settle_quotes(struct table *table, struct issues *issues);

void table_read(const struct table *table, cells_taker *take, void *context);
