/* A file may give each dose its medication's strength. A medication that the import has made gets
 * them all, each from its first dose on. */
#pragma once

#include "records/ledger/ledger.h"

/* Zero-initialised is empty. */
struct strengths {
    json_t
        *runs; /* By medication: each [strength, earliest time] of rows that follow each other. */
};

/* For a dose that was inserted. `strength` may be NULL. */
void strengths_note(struct strengths *strengths, const struct record *dose, json_t *strength);

/* `began` is the account's counter from before the import. */
void strengths_apply(const struct strengths *strengths, struct ledger *ledger, int64_t began);

void strengths_free(struct strengths *strengths);
