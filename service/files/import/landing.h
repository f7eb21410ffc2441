/* Takes a file's items through the write pipeline, some hundreds at a time, and reports on each. */
#pragma once

#include "files/import/plan.h"
#include "files/import/strengths.h"
#include "records/write/batch.h"

enum {
    CHUNK_ITEMS = 200
};

/* Zero-initialised but for its first six members. It must be the submission's context. */
struct landing {
    struct submission *submission;
    struct subjects *subjects;
    struct plan *plan;
    json_t *zone;
    bool has_strengths; /* The file has a column of them. */
    struct uuid id;     /* The import's. */

    struct batch_report report;
    struct strengths strengths;
    int64_t left_out;    /* Measurements among doses. */
    int64_t readable;    /* Items that passed their checks, or need only wait. */
    json_t *first_issue; /* Of the first that did not, with its line. Owned. */

    size_t count; /* Of items that wait for landing_flush, which frees them. */
    struct item items[CHUNK_ITEMS];
    const struct placing *placings[CHUNK_ITEMS]; /* NULL for one with an identity of its own. */
    bool ambiguous[CHUNK_ITEMS];
};

void landing_flush(struct landing *landing);
