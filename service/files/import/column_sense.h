/* What a column that no layout names may mean, by its header and its values. */
#pragma once

#include "files/import/table.h"

enum {
    DISTINCT_LIMIT = 100
};

struct column_values {
    size_t column;
    json_t *distinct; /* The first ones that are short, by their folded text. */
    bool has_more;
    bool has_blank;
    bool has_denial;  /* One of them all starts with a word such as `refused`. */
    bool has_untaken; /* One of them all is a status such as `not taken`, or `5 mg (held)`. */
    bool moves_clock; /* One names another half of the day than its row's clock is in. */
    int64_t line;     /* Of the first, or 0. */
};

void column_values_add(struct column_values *values, struct bytes cell, int64_t line);

/* For a column of notes or amounts, which is read as that: what else it may say, or NULL. */
const char *column_suspicion_of_text(const struct table *table, const struct column_values *values);

/* Whether it says one thing of some rows and another of others. */
bool column_values_vary(const struct column_values *values);

struct column_sense {
    enum role role;        /* If that is beyond doubt. Otherwise ROLE_COUNT. */
    const char *suspicion; /* What it may say, as in "whose a row is". NULL if it is harmless. */
};

struct column_sense column_sense(const struct table *table, struct bytes header,
                                 const struct column_values *values);
