/* MedTimer writes the day of a cycle into a medication's name, as in `Name (3/21)`. A person writes
 * the strengths of two substances the same way, as in `Name (5/10)`. */
#pragma once

#include "base/json.h"

struct cycle {
    struct bytes name; /* Without the mark. Borrowed. */
    long day;
    long days;
};

/* Whether the name ends with such a mark, whatever that means. */
bool cycle_read(struct bytes name, struct cycle *out);

/* Notes a row in `sightings`, an object that starts empty. */
void cycle_sight(json_t *sightings, struct bytes name, int64_t due_ms);

/* Whether the mark is a day: by what the file's rows have shown, and else by its numbers and by
 * whether the account has a medication of the name without it. */
bool cycle_is_day(const json_t *sightings, const struct cycle *cycle, bool has_plain_name);
