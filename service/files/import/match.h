/* Which stored record each row is, among those of one medication and time.
 *
 * An app may reorder such rows, or leave one out, so content decides first, from the closest
 * likeness down to none, and place only among equals. A row is new only once every record has its
 * row, so the account never has more of them than one file had. */
#pragma once

#include "base/json.h"

enum facet {
    FACET_SIZE,     /* How much: the amount, the value or the dose in words. */
    FACET_HAPPENED, /* Taken or not. */
    FACET_OUTCOME,
    FACET_DELAY, /* From due to taken, which is the same in every time zone. */
    FACET_NOTE,
    FACET_COUNT,
};

/* Content, as small as a million rows need it. A chance collision only changes who goes first. */
struct likeness {
    uint32_t facets[FACET_COUNT];
};

struct likeness likeness_of(const json_t *content, int64_t delay_ms);

struct candidate {
    bool is_deleted; /* Then nothing is known of its content. */
    struct likeness now;
    struct likeness as_sent;
};

#define NO_CANDIDATE SIZE_MAX

/* Sets chosen[i] to the candidate of rows[i], or to NO_CANDIDATE. */
void match_rows(const struct likeness *rows, size_t row_count, const struct candidate *candidates,
                size_t candidate_count, size_t *chosen);
