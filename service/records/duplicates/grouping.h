/* Turns pairs of records that look doubled into groups. Pairs of one code that share a record are
 * one group. A pair that a person has dismissed joins nothing. */
#pragma once

#include "records/ledger/cursor.h"
#include "records/write/warnings.h"

enum {
    GROUP_IDS_LIMIT = BATCH_LIMIT /* So that one call can dismiss any group. */
};

/* Where a group stands among those of its kind: newest first, and then by code. */
struct rank {
    struct position lead;
    enum warning code;
};

struct found_group {
    struct rank rank;
    size_t member; /* The number of any of its records. */
};

struct grouping;

/* Records are numbered from 0, in the order in which they are added. */
struct grouping *grouping_new(size_t capacity);
void grouping_free(struct grouping *grouping);

/* `marks` is its column `dismissals`. */
void grouping_add(struct grouping *grouping, const struct position *position, int64_t born,
                  struct bytes marks);

/* False if the pair is dismissed, or its group would be too large: then it joins nothing. The lead
 * of a group is the lowest of its owners. */
bool grouping_pair(struct grouping *grouping, enum warning code, size_t owner, size_t other);

/* The groups in the order of their ranks. The caller frees the array. */
struct found_group *grouping_list(const struct grouping *grouping, size_t *count);

/* A new list of its ids, in the order in which the records were created. */
json_t *grouping_ids(const struct grouping *grouping, const struct found_group *group);

/* Each is negative if the left comes first, which for positions means that it is newer. */
int position_order(const struct position *left, const struct position *right);
int rank_order(const struct rank *left, const struct rank *right);
