/* The apps' CSV layouts, and what one row of each says. */
#pragma once

#include "import/cells.h"
#include "import/sheet.h"

enum role {
    ROLE_MEDICATION,
    ROLE_TAKEN_AT,
    ROLE_SCHEDULED_FOR,
    ROLE_OUTCOME,
    ROLE_AMOUNT,
    ROLE_UNIT,
    ROLE_DOSE_TAKEN,
    ROLE_NOTE,
    ROLE_EXTERNAL_ID,
    ROLE_ROW_TYPE,
    ROLE_DURATION, /* Not imported. It shows whether an unquoted separator has shifted the row. */
    ROLE_COUNT,
};

#define NO_COLUMN SIZE_MAX

struct layout {
    const char *name;
    struct {
        const char *header; /* As cell_keyword gives it. */
        size_t place;       /* From 1, for a header in another language. */
        bool required;
    } columns[ROLE_COUNT];
    const char *dose_type; /* The row type of a dose. */
    struct {
        const char *word;
        const char *outcome;
    } outcomes[8];
    const char *time_suffix; /* What the time columns' headers end with in every language. */
    bool quotes_nothing;
    bool untimed_is_missed;
    bool time_is_of_answer; /* The "taken" column also dates a skip. */
};

/* Both end with an empty element, and are in the same order. */
extern const struct layout layouts[];
extern const char *const layout_names[];

/* A file whose header has been found. */
struct table {
    const struct layout *layout;
    size_t columns[ROLE_COUNT];
    struct dialect dialect;
    bool header_is_bare; /* Semicolons, no quotes and no padding: no spreadsheet saved it. */
    struct bytes body;
    int64_t body_line;
    enum date_order date_order;
    unsigned decimal_marks;
};

#define TIME_ROLES 2U /* From ROLE_TAKEN_AT on. */

/* One row, read but for its time zone. */
struct dose_row {
    int64_t line;
    bool is_dose;
    json_t *entry; /* An intake by medicationName, without its times. */
    struct issues issues;
    bool has_time[TIME_ROLES];
    struct cell_time times[TIME_ROLES];
};

/* Trimmed. Empty if the file has no such column. */
struct bytes table_cell(const struct table *table, const struct row *row, enum role role);
bool table_is_dose(const struct table *table, const struct row *row);
void table_read_row(const struct table *table, const struct row *row, struct dose_row *out);
void dose_row_free(struct dose_row *dose);

/* The field of an intake that a role fills. */
const char *role_field(enum role role);
