/* The columns of a table that its layout does not read. One may change what a row means, as `Given`
 * does beside a dose. No list of headers is complete, so each is judged by its values too, and is
 * then read, asked about, or passed over and named in the answer. */
#pragma once

#include "files/import/table.h"

struct extra_columns;

/* NULL if the table has nothing to judge. */
struct extra_columns *extra_columns_new(const struct table *table);
void extra_columns_free(struct extra_columns *extras);

void extra_columns_see(struct extra_columns *extras, const struct row *row);

/* Once every row has been seen. Gives the table its further roles, its person and its `ignored`, or
 * adds the questions. `extras` may be NULL. */
void extra_columns_settle(const struct extra_columns *extras, struct table *table,
                          const json_t *parameters, struct issues *issues);
