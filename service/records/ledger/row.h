/* A record as a row of the `record` table: its sealed cell, and the columns that are searched. */
#pragma once

#include "records/ledger/outline.h"
#include "records/record.h"
#include "vault/vault.h"

/* The record in a row that starts with the columns `record_row`. NULL if it will not open. */
struct record *row_open(struct vault *vault, const struct digest *account, const struct rows *rows,
                        size_t row);

/* Adds a new record to `inserts`, and queues the update of any other. */
void row_write(struct db *db, struct vault *vault, const struct digest *account,
               struct record *record, struct outline *outline, struct columns *inserts);

/* The value of the `subject` column, from a record's content or a list's filter. Adds nothing if
 * that has no subject, and no bytes if it names a parent by something that is no id. */
void row_subject(const struct vault *vault, const struct digest *account, const struct kind *kind,
                 const json_t *content, struct buffer *out);
