/* The apps' layouts: which column or member says what, and what its words mean. */
#pragma once

#include "base/buffer.h"

/* A measurement has its type in ROLE_NAME, its time in ROLE_TAKEN_AT, its value in ROLE_AMOUNT. */
enum role {
    ROLE_NAME,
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

    /* The time of day, where it has a column of its own. */
    ROLE_TAKEN_CLOCK,
    ROLE_SCHEDULED_CLOCK,
    ROLE_STATUS, /* In place of an outcome, in a person's own words. */
    ROLE_TICK,   /* Or as yes or no, in a column for each outcome. */
    ROLE_SKIPPED_TICK,
    ROLE_MISSED_TICK,
    ROLE_MEDICATION_DOSE,
    ROLE_HALF_DAY, /* AM or PM. */
    ROLE_ZONE,     /* A zone's name or an offset, for the row's times that have none. */
    ROLE_PERSON,
    ROLE_KNOWN_BY, /* A time that stays, of a measurement whose own may change. */

    /* The same times as the app shows them. In an export, the first is `localTime`. */
    ROLE_SHOWN_TAKEN,
    ROLE_SHOWN_SCHEDULED,

    /* A measurement in a row of a table of doses. */
    ROLE_OTHER_TYPE,
    ROLE_OTHER_VALUE,
    ROLE_OTHER_TIME,

    /* Only in a file that Semel exported. */
    ROLE_RECORD_ID,
    ROLE_MEDICATION_ID,
    ROLE_SOURCE,
    ROLE_IDEMPOTENCY_KEY,
    ROLE_REVISION,
    ROLE_UTC_OFFSET,
    ROLE_TIME_ZONE,
    ROLE_METADATA,
    ROLE_COUNT,
};

#define TIME_ROLES 2U /* From ROLE_TAKEN_AT on, and from ROLE_TAKEN_CLOCK on. */

enum sort {
    SORT_DOSE,
    SORT_MEASUREMENT,
    SORT_NO_DOSE,
    SORT_NO_MEASUREMENT,
    SORT_LEFT_OUT, /* A measurement among doses, without measurements=true. */
    SORT_OTHER_PERSON,
    SORT_DELETED, /* A dose that the app says was deleted. */
};

/* Where a unit comes from, if the file does not state it. */
enum unit_source {
    UNIT_ANY,
    UNIT_WEIGHT,
    UNIT_LENGTH,
    UNIT_COMPOSITION,
};

struct column {
    const char *headers; /* As cell_keyword gives them, between bars. The first one present wins. */
    size_t place;        /* From 1, for a header in another language. */
    bool required;
};

/* A column that holds one type of measurement. */
struct value_column {
    const char *headers;
    const char *type;
    const char *unit; /* NULL where it is a setting of the app. */
    enum unit_source unit_source;
    bool keeps_zero;
};

struct word {
    const char *word;    /* As cell_keyword gives it. */
    const char *outcome; /* NULL for a row that is no dose. */
};

struct layout {
    const char *name; /* The format. Its layouts share a source, and so their identities. */
    struct column columns[ROLE_COUNT];
    enum sort sort;
    const char *dose_types; /* The row types of a dose, and of a measurement, between bars. */
    const char *measurement_types;
    const struct word *outcomes;       /* Ends with an empty element. */
    const struct value_column *values; /* Likewise. Each gives a measurement, unless it is 0. */
    const char *time_suffix; /* What the time columns' headers end with in every language. */
    const char *passes_over; /* The headers of the app's columns that are not read. */
    size_t width;            /* Of the app's own header, for a layout that has places. */
    bool is_own;
    bool takes_mapping; /* A mapping may stand in for its required columns. */
    bool quotes_nothing;
    bool always_scheduled;
    bool untimed_is_missed;   /* It cannot tell a skipped dose from a missed one. */
    bool untimed_is_on_time;  /* It may lack the time of a taken dose. */
    bool time_is_of_answer;   /* The "taken" column also dates a skip. */
    bool taken_unless_denied; /* A status that is the same in every row need not be known. */
    bool times_are_utc;       /* Though it does not say so. */
    bool day_may_be_midnight; /* So its clock column counts even beside a complete time. */
    bool marks_cycles;        /* A name may end with a day of its cycle, as in (3/21). */
    bool seconds_vary;        /* Some layouts of the app write seconds, and others drop them. */
    bool known_by_minute;     /* Then this one derives identities without them. */
    bool comes_in_pieces;     /* An automation may post only what is new. */
    bool values_change;       /* A later file has the better value. */
};

/* The CSV layouts, in the order in which they are tried. Ends with an empty element. */
extern const struct layout layouts[];
extern const struct layout layout_mapped_values;
extern const struct layout layout_medtimer_backup;
extern const struct layout layout_health_doses;
extern const struct layout layout_health_metrics;

/* The further columns of a file that Semel exported. */
extern const struct column export_columns[ROLE_COUNT];

/* The formats. Ends with NULL. */
extern const char *const layout_names[];

/* What a reader finds for one dose or one value, as text. It is borrowed, and trimmed. */
struct cells {
    const struct layout *layout;
    int64_t line;
    enum sort sort;
    struct bytes of[ROLE_COUNT];
    enum unit_source unit_source;
    const struct damage *damage; /* If set, nothing else was read. */
};

struct damage {
    const char *code;
    const char *message;
};

/* Returns whether to go on. */
typedef bool cells_taker(const struct cells *cells, void *context);

/* Whether the cell is one of the keywords, which are between bars. NULL has none. */
bool layout_word_in(struct bytes cell, const char *words);

/* NULL if the word is not among them. */
const struct word *layout_find_word(const struct word *words, struct bytes cell);
