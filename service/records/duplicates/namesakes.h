/* Live records of one name. They come from the index of names, so none is opened for this. */
#pragma once

#include "records/duplicates/grouping.h"

/* The ledger must have fetched its names. The caller frees the result. */
struct grouping *namesakes_find(struct ledger *ledger, const struct kind *kind);
