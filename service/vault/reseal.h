/* Walks every sealed cell: to move it to the active key, or to see which key it needs. */
#pragma once

#include "vault/vault.h"

struct reseal_counts {
    int64_t seen;
    int64_t resealed;
    int64_t plain;  /* Left plain. */
    int64_t failed; /* Would not open, and was left alone. */
};

struct reseal_plan {
    bool seal_plain;
    void (*on_page)(const char *table, const struct reseal_counts *counts);
    void (*on_failure)(const char *table, const struct cell_place *place);
};

/* Safe beside live traffic and beside other runs, and needs no memory of an earlier one: a cell
 * under the active key is simply passed over. False if the database failed. */
bool reseal_table(struct vault *vault, struct db *db, enum sealed_table_id table,
                  const struct reseal_plan *plan, struct reseal_counts *counts);

/* How many cells the key seals, in all tables. Check the connection's failure afterwards. */
int64_t reseal_count_under(struct db *db, uint32_t key_id);
