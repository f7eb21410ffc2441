/* LOINC and UCUM codes for the free text of a record. Nothing is converted or guessed. */
#pragma once

#include "base/buffer.h"

#define LOINC_SYSTOLIC "8480-6"
#define LOINC_DIASTOLIC "8462-4"

struct vital_sign {
    const char *loinc;
    const char *display;
    const char *ucum;
};

/* False unless the type names a vital sign of FHIR R4's profile, in a unit that the profile allows
 * for it. */
bool codes_vital_sign(struct bytes type, struct bytes unit, struct vital_sign *out);

/* The UCUM code of a dose's unit, or NULL. */
const char *codes_dose_unit(struct bytes unit);
