/* An uploaded file, CSV or JSON. Opening it is a first pass, which settles all that must hold for
 * the whole of it: the layout, the order of day and month, the decimal mark, and whether a time
 * zone or a unit has to be asked for. */
#pragma once

#include "files/import/cells.h"
#include "files/import/document.h"
#include "files/import/table.h"

struct file {
    const struct layout *layout;
    const json_t *parameters;
    bool is_json;
    struct table table;
    struct document document;

    enum date_order date_order;
    bool reads_both_ways;    /* Some date would be another in the other order. */
    bool clocks_have_points; /* As in 8.30. */
    unsigned shown_marks;    /* The decimal marks that its numbers prove. */
    unsigned decimal_marks;  /* Those, or else the usual one. */
    bool one_type_lacks_unit;
    json_t *sightings; /* See cycle.h. */
};

/* `parameters` are the request's. The file borrows them and the text. False, with issues, if it
 * cannot be read without guessing. */
bool file_open(struct bytes text, const json_t *parameters, struct file *out,
               struct issues *issues);

/* Whether or not it could be opened. Takes a zero-initialised one too. */
void file_close(struct file *file);

/* Gives `take` the same cells each time. */
void file_read_cells(const struct file *file, cells_taker *take, void *context);

/* The unit that the parameters give a measurement whose cells have none, or NULL. */
const char *file_given_unit(const struct file *file, const struct cells *cells);
