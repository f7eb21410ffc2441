/* A CSV file: finding its header, and reading its rows as cells. */
#pragma once

#include "files/import/mapping.h"
#include "files/import/sheet.h"

#define NO_COLUMN SIZE_MAX

enum {
    VALUE_COLUMNS_LIMIT = 64 + MAPPED_COLUMNS_LIMIT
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

    json_t *headers; /* As they stand in the file. */
    json_t *ignored; /* The names of those whose columns are passed over. */
    struct mapping mapping;
    const json_t *status_words; /* Those of the mapping, or NULL. */
    char *person;               /* Whose rows are taken, folded. NULL for everyone's. */
    bool has_columns_by_place;
    bool status_tells; /* Its status is not one word for all rows, so each row's must be known. */
};

/* `parameters` are the request's. The table borrows the text. False, with issues, if there is no
 * header. */
bool table_find_header(struct bytes text, const json_t *parameters, struct table *out,
                       struct issues *issues);

/* Settles whether quotes are syntax or text, and what the columns mean that the layout lacks.
 * False, with issues, if the quotes are broken or something has to be asked. */
bool table_settle(struct table *table, const json_t *parameters, struct issues *issues);

/* Takes a zero-initialised one too. */
void table_free(struct table *table);

void table_read(const struct table *table, cells_taker *take, void *context);
