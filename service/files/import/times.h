/* A row's times, which may be spread over several cells: a day, a clock, and AM or PM. */
#pragma once

#include "files/import/file.h"

/* One of the TIME_ROLES, from 0. False if the cells have no such time in that order. */
bool times_read(const struct cells *cells, size_t time, enum date_order order,
                struct cell_time *out);

/* The same, by all that the file has settled. */
bool times_read_in(const struct file *file, const struct cells *cells, size_t time,
                   struct cell_time *out);

/* Whether a clock is typed as in 8.30. */
bool times_clock_has_point(const struct cells *cells);

/* Whether the app shows a time at which the dose was taken. */
bool times_shows_taken(const struct cells *cells);

/* That time, by how far it lies from the scheduled one as the app shows it. */
bool times_read_shown(const struct cells *cells, const struct cell_time *due,
                      struct cell_time *out);
