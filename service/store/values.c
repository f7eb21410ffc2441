#include "store/values.h"

#include <endian.h>
#include <libpq-fe.h>

struct param param_bytes(struct bytes bytes)
{
    return (struct param){.type = PARAM_BYTES, .bytes = bytes};
}

struct param param_text(const char *text)
{
    return param_bytes(bytes_from(text));
}

struct param param_uuid(const void *sixteen_bytes)
{
    return (struct param){.type = PARAM_UUID, .bytes = {sixteen_bytes, 16}};
}

struct param param_place(const struct row_place *place)
{
    static const struct row_place unknown;
    bool is_known = !bytes_equal(BYTES_OF(*place), BYTES_OF(unknown));
    return (struct param){.type = PARAM_PLACE, .bytes = is_known ? BYTES_OF(*place) : NO_BYTES};
}

struct param param_integer_or_null(bool present, int64_t value)
{
    return (struct param){
        .type = PARAM_INTEGER, .has_integer = present, .big_endian = htobe64((uint64_t)value)};
}

struct param param_integer(int64_t value)
{
    return param_integer_or_null(true, value);
}

struct bytes param_wire(const struct param *param)
{
    return param->has_integer ? BYTES_OF(param->big_endian) : param->bytes;
}

struct array_header {
    uint32_t dimensions, has_nulls, type, length, lower_bound;
};

void columns_add(struct columns *columns, struct params row)
{
    static const uint32_t null_size = UINT32_MAX;
    columns->width = row.count;
    columns->rows++;
    for (size_t i = 0; i < row.count; i++) {
        struct buffer *array = &columns->arrays[i];
        struct array_header header = {htobe32(1), 0, htobe32(row.list[i].type),
                                      htobe32((uint32_t)columns->rows), htobe32(1)};
        if (!array->size)
            buffer_extend(array, sizeof header);
        memcpy(array->data, &header, sizeof header);
        struct bytes value = param_wire(&row.list[i]);
        if (value.data)
            buffer_framed(array, value);
        else
            buffer_add(array, BYTES_OF(null_size));
    }
}

struct params columns_params(struct columns *columns, struct params leading)
{
    size_t count = 0;
    for (size_t i = 0; i < leading.count; i++)
        columns->params[count++] = leading.list[i];
    for (size_t i = 0; i < columns->width; i++)
        columns->params[count++] = param_bytes(buffer_bytes(&columns->arrays[i]));
    return (struct params){columns->params, count};
}

void columns_free(struct columns *columns)
{
    for (size_t i = 0; i < columns->width; i++)
        buffer_free(&columns->arrays[i]);
    columns->rows = 0;
}

size_t rows_count(const struct rows *rows)
{
    return rows ? (size_t)PQntuples((const PGresult *)rows) : 0;
}

size_t rows_size(const struct rows *rows)
{
    return PQresultMemorySize((const PGresult *)rows);
}

struct bytes rows_bytes(const struct rows *rows, size_t row, int column)
{
    const PGresult *result = (const PGresult *)rows;
    if (row >= rows_count(rows) || PQgetisnull(result, (int)row, column))
        return NO_BYTES;
    return (struct bytes){PQgetvalue(result, (int)row, column),
                          (size_t)PQgetlength(result, (int)row, column)};
}

int64_t rows_integer(const struct rows *rows, size_t row, int column)
{
    struct bytes bytes = rows_bytes(rows, row, column);
    uint64_t value = bytes.size && (bytes.data[0] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | (uint8_t)bytes.data[i];
    return (int64_t)value;
}

int64_t rows_scalar(const struct rows *rows)
{
    return rows_integer(rows, 0, 0);
}

bool rows_copy(const struct rows *rows, size_t row, int column, void *out, size_t size)
{
    struct bytes bytes = rows_bytes(rows, row, column);
    if (!bytes.data || bytes.size != size)
        return false;
    memcpy(out, bytes.data, size);
    return true;
}

void rows_free(struct rows *rows)
{
    PQclear((PGresult *)rows);
}

void rows_free_at(struct rows **rows)
{
    rows_free(*rows);
    *rows = NULL;
}
