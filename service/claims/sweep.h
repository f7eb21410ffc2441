/* Deletes expired replay keys, in small transactions that leave room for live traffic. */
#pragma once

#include "store/db.h"

struct sweep {
    int64_t older_than_ms;
    int64_t budget_ms;
    bool (*interrupted)(void *context); /* May be NULL. */
    void *context;

    int64_t purged;
    bool more;
    bool is_paused; /* The clocks differ, or the database was rolled back. */
};

/* False if the database failed. Sweeps may overlap. */
bool sweep_run(struct db *db, struct sweep *sweep);

/* Expired rows, counted up to a cap. */
int64_t sweep_backlog(struct db *db);
