/* Brings the schema up to date. */
#pragma once

#include "store/db.h"

struct migration_report {
    int64_t found;   /* The version that the database had. */
    int64_t version; /* The newest that this program knows. */
};

/* Safe beside other replicas. Returns NULL, or a message that the caller frees. */
char *migrate(struct db *db, struct migration_report *report);
