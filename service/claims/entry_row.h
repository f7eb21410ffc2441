/* An entry as a row of the `envelope` table. */
#pragma once

#include "claims/envelope.h"

/* From a row that starts with the columns `entry_row`. */
struct claim_entry entry_row_read(const struct rows *rows, size_t row);

/* Each adds the cell's text to `out`, or returns false. */
bool entry_row_open_payload(struct vault *vault, const struct rows *rows, size_t row,
                            struct buffer *out);
bool entry_row_open_label(struct vault *vault, const struct rows *rows, size_t row,
                          struct buffer *text, struct label *out);

void entry_row_seal_payload(struct vault *vault, struct bytes key, struct bytes fingerprint,
                            struct bytes payload, struct buffer *out);

/* After the columns `envelope_row`: the version of the row that is replaced, and where that lies.
 */
enum {
    NEW_ROW_EXPECTED = ENVELOPE_ROW_COLUMNS,
    NEW_ROW_PLACE,
    NEW_ROW_VALUES,
};

/* What a decided call writes. One of these can serve many calls in turn. Zero-initialised is
 * empty. */
struct new_row {
    struct param values[NEW_ROW_VALUES];

    struct buffer cell;
    struct buffer label_text;
    struct buffer label_cell;
    /* Most calls have the tenant and the method of the one before. */
    const char *tenant;
    struct bytes method;
    struct uuid tenant_hash;
    int64_t method_hash;
};

/* Also gives the call's entry its new version. */
void new_row_fill(struct new_row *row, struct vault *vault, struct claim_call *claim);
void new_row_free(struct new_row *row);
