/* MedTimer quotes nothing, so a separator in a name, an amount, a tag or a note splits its cell,
 * and a line break in a note splits its row. A spreadsheet saves the pieces where they lie. The
 * cells whose form is known show how the pieces belong together. */
#pragma once

#include "files/import/table.h"

/* Like sheet_read on the table's body, but with each such row mended. One that cannot be is given
 * as it stands. */
int64_t unquoted_read(const struct table *table, bool (*take)(const struct row *row, void *context),
                      void *context);
