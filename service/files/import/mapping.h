/* The parameter `mapping`: what a person says that a table's columns mean. */
#pragma once

#include "base/issues.h"
#include "files/import/layout.h"

enum {
    MAPPING_LIMIT = 4096, /* Bytes. */
    MAPPED_COLUMNS_LIMIT = 64,
};

struct mapped_field {
    const char *name;
    enum role role; /* ROLE_COUNT for none. */
};

/* What a header can be mapped to. They are listed where they are read, in item.c, and end with an
 * empty element. */
extern const struct mapped_field mapped_fields[];

struct mapped {
    char *header;              /* As it is written in the mapping. */
    enum role role;            /* ROLE_COUNT for a measurement, and for a column that is ignored. */
    struct value_column value; /* Has a type only for a measurement. */
    json_t *words;             /* The outcome that each keyword stands for, or NULL. */
};

/* Zero-initialised is empty. */
struct mapping {
    json_t *source;
    struct mapped columns[MAPPED_COLUMNS_LIMIT];
    size_t count;
    bool has_values;
};

/* `text` may be absent. False, with an issue, if it is no mapping. */
bool mapping_read(struct bytes text, struct mapping *out, struct issues *issues);
void mapping_free(struct mapping *mapping);

/* Whether it means the column with that header, which is number `column` from 0. */
bool mapped_is(const struct mapped *mapped, struct bytes header, size_t column);

/* What a mapping calls that column: its header, or `#3` if it has none that will do. */
json_t *mapping_name(struct bytes header, size_t column);

/* A new list of the words that a header can be mapped to. */
json_t *mapping_choices(void);
