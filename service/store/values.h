/* What goes into a statement and what comes out, in PostgreSQL's binary format. */
#pragma once

#include "base/buffer.h"

enum {
    PARAMS_LIMIT = 20
};

enum param_type {
    PARAM_BYTES = 17, /* The numbers are PostgreSQL's type ids. Text travels as bytes. */
    PARAM_INTEGER = 20,
    PARAM_PLACE = 27,
    PARAM_UUID = 2950,
};

/* Where a row lies in its table, which is its `ctid`. All zeros if that is not known. */
struct row_place {
    uint8_t bytes[6];
};

/* Borrows its bytes until the statement is queued. */
struct param {
    enum param_type type;
    struct bytes bytes;
    bool has_integer;
    uint64_t big_endian;
};

struct params {
    const struct param *list;
    size_t count;
};

#define NO_PARAMS ((struct params){NULL, 0})
#define PARAMS(...)                                       \
    ((struct params){(const struct param[]){__VA_ARGS__}, \
                     sizeof((const struct param[]){__VA_ARGS__}) / sizeof(struct param)})

/* Absent bytes, and a NULL pointer, are NULL. */
struct param param_bytes(struct bytes bytes);
struct param param_text(const char *text);
struct param param_uuid(const void *sixteen_bytes);
struct param param_place(const struct row_place *place);
struct param param_integer(int64_t value);
struct param param_integer_or_null(bool present, int64_t value);
struct bytes param_wire(const struct param *param);

/* Rows turned into one array for each column, for a statement that takes many at once.
 * Zero-initialised is empty. */
struct columns {
    size_t rows;
    size_t width;
    struct buffer arrays[PARAMS_LIMIT];
    struct param params[PARAMS_LIMIT];
};

#define auto_columns CLEANUP(columns_free) struct columns

void columns_add(struct columns *columns, struct params row);

/* The parameters `leading`, then the arrays, of which there must be at least one row. Borrowed. */
struct params columns_params(struct columns *columns, struct params leading);
void columns_free(struct columns *columns);

/* A statement's result. NULL reads as no rows. */
struct rows;

#define auto_rows CLEANUP(rows_free_at) struct rows *

size_t rows_count(const struct rows *rows);

/* The bytes of memory that it takes. */
size_t rows_size(const struct rows *rows);

/* Borrowed, followed by a NUL, and absent for NULL. */
struct bytes rows_bytes(const struct rows *rows, size_t row, int column);

/* An integer or boolean of any width. 0 for NULL, and for a row that is not there. */
int64_t rows_integer(const struct rows *rows, size_t row, int column);

/* The same, of a statement that gives one value. */
int64_t rows_scalar(const struct rows *rows);

/* Copies a value of exactly `size` bytes. False, with `out` untouched, for any other. */
bool rows_copy(const struct rows *rows, size_t row, int column, void *out, size_t size);
void rows_free(struct rows *rows);
void rows_free_at(struct rows **rows);
