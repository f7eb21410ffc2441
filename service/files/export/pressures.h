/* Pairs the systolic and diastolic readings of one instant. */
#pragma once

#include "files/export/walk.h"

/* Zero-initialised is empty. */
struct pressures {
    int64_t time;
    json_t *readings;
};

/* Holds the measurement's observation back, with a reference of its own, if it is either of those.
 */
bool pressures_hold(struct pressures *pressures, const struct exported *measurement,
                    json_t *observation);

/* Gives up what is held, as a list of panels and of the observations that have no one partner. */
json_t *pressures_release(struct pressures *pressures);
