/* Identities for what a file gives none: its rows, and the medications that it names.
 *
 * These formulas are stored data. A change to one would import every known row a second time. */
#pragma once

#include "records/record.h"

/* The identities of the doses of one medication, or the values of one type, at one time. They are
 * numbered from 1. */
struct series {
    struct uuid medication; /* Zero for measurements, whose type is in the scope of their id. */
    int64_t ms;
    bool is_wall_time; /* It stays one, so that no identity depends on the timeZone given. */
};

/* Each returns an externalId as a JSON string. It is a hash, so a tombstone keeps no content. */
json_t *derive_row_id(const struct kind *kind, const struct series *series, int64_t ordinal);
json_t *derive_medication_id(struct bytes name);
